// Argument checks. Each takes a value and its name, and returns what the addon is to be given.
'use strict';
const { fileURLToPath } = require('node:url');
const { inspect, types } = require('node:util');

/** @typedef {(value: any, name: string) => any} Check */

/** What `Infinity` comes to: longer than anyone waits, and short enough to add to any clock. */
const LONGEST_MS = 365 * 24 * 3600 * 1000;
/** The most columns or rows that a terminal has. */
const MOST_CELLS = 1000;

/** @param {string} message */
function invalid(message) {
  return Object.assign(new TypeError(message), { code: 'INVALID_ARGUMENT' });
}

/**
 * @param {string} wanted Completes "must be".
 * @param {(value: any) => boolean} test
 * @param {Check} [convert]
 * @returns {Check}
 */
function kind(wanted, test, convert = (value) => value) {
  return (value, name) => {
    if (test(value)) return convert(value, name);
    const shown = inspect(value, { depth: 0, maxStringLength: 60, maxArrayLength: 4, breakLength: Infinity });
    throw invalid(`${name} must be ${wanted}, not ${shown}.`);
  };
}

/** @param {unknown} value */
const isPlain = (value) => Object.prototype.toString.call(value) === '[object Object]';
/** @param {unknown} value */
const isWord = (value) => typeof value === 'string' && value !== '';
/** @param {unknown} value */
const isPath = (value) => isWord(value) || (value instanceof URL && value.protocol === 'file:');
/** @param {string | URL} value */
const toPath = (value) => (typeof value === 'string' ? value : fileURLToPath(value));

const text = kind('a string', (value) => typeof value === 'string');
const word = kind('a string that is not empty', isWord);
const flag = kind('true or false', (value) => typeof value === 'boolean');
const path = kind('a path or a file: URL', isPath, toPath);
const plain = kind('an object', isPlain);
const regex = kind('a RegExp', types.isRegExp);
const signal = kind(
  'an AbortSignal',
  (value) => typeof value.aborted === 'boolean' && typeof value.addEventListener === 'function',
);
/** @param {number} value */
const capped = (value) => Math.min(value, LONGEST_MS);
const millis = kind('a number of milliseconds, 0 or more', (value) => typeof value === 'number' && value >= 0, capped);
const someMillis = kind(
  'a number of milliseconds above 0, or Infinity',
  (value) => typeof value === 'number' && value > 0,
  capped,
);
const words = kind('an array of strings', (value) => Array.isArray(value) && value.every(isWord));
const texts = kind('an array of strings', (value) => Array.isArray(value) && [...value].every((it) => typeof it === 'string'));

/**
 * @param {number} least
 * @param {number} most
 */
const whole = (least, most) =>
  kind(`a whole number from ${least} to ${most}`, (value) => Number.isInteger(value) && value >= least && value <= most);
const side = whole(2, MOST_CELLS);
const cell = whole(0, MOST_CELLS - 1);

/** @param {string[]} choices */
const oneOf = (...choices) => kind(`one of ${choices.join(', ')}`, (value) => choices.includes(value));

const modifiers = kind(
  'an array of Shift, Alt and Control',
  (value) => Array.isArray(value) && value.every((it) => ['Shift', 'Alt', 'Control', 'Ctrl'].includes(it)),
  (value) => value.map((/** @type {string} */ it) => (it === 'Ctrl' ? 'Control' : it)),
);

const env = kind(
  'an object of strings, or of null to unset',
  (value) => isPlain(value) || value === process.env,
  (value, name) => {
    const given = Object.entries(value).filter(([, each]) => each !== undefined);
    return Object.fromEntries(given.map(([key, each]) => [key, each === null ? null : text(each, `${name}.${key}`)]));
  },
);

/** @type {Check} */
const pathOrJson = (value, name) => {
  if (!isPlain(value)) return isPath(value) ? toPath(value) : value;
  // The addon would follow a cycle until the stack ran out.
  try {
    return JSON.parse(JSON.stringify(value));
  } catch (error) {
    throw invalid(`${name} must be plain JSON: ${/** @type {Error} */ (error).message}`);
  }
};

const sandbox = kind(
  'true, a policy object, or the path of a policy file',
  (value) => typeof value === 'boolean' || isPath(value) || isPlain(value),
  pathOrJson,
);

const size = kind(
  "a number of bytes, or a size such as '2G'",
  (value) => isWord(value) || (Number.isSafeInteger(value) && value > 0),
  String,
);

/** The options for guards. */
const GUARDS = {
  rules: kind('an object of rules, or the path of a file', (value) => isPath(value) || isPlain(value), pathOrJson),
  builtinRules: flag,
  onAsk: kind('a function', (value) => typeof value === 'function'),
  maskSecrets: flag,
  secrets: words,
  dropEnv: words,
  maxMemory: size,
  maxProcesses: whole(1, 2 ** 32 - 1),
};

/**
 * Checks an object of options, of which `null` and `undefined` count as absent.
 * @param {unknown} given
 * @param {Record<string, Check>} allowed
 * @returns {Record<string, any>}
 */
function options(given, allowed, name = 'options') {
  const present = Object.entries(plain(given ?? {}, name)).filter(([, value]) => value != null);
  const checked = present.map(([key, value]) => {
    if (Object.hasOwn(allowed, key)) return [key, allowed[key](value, key)];
    throw invalid(`There is no option ${key}. The options are ${Object.keys(allowed).join(', ')}.`);
  });
  return Object.fromEntries(checked);
}

/** The options of whatever starts a program. */
const START = { shell: path, args: texts, cwd: path, env, sandbox, signal, ...GUARDS };

module.exports = {
  ...{ invalid, isPlain, kind, options, GUARDS, START },
  ...{ cell, flag, millis, modifiers, oneOf, path, regex, sandbox, side, signal, someMillis, text, whole, word, words },
};

// The several ways to say what waitFor() waits for, brought to one.
'use strict';
const { isRegExp } = require('node:util').types;
const check = require('./check.js');
const { toPattern } = require('./pattern.js');

/** @param {unknown} value */
const isSought = (value) => (typeof value === 'string' && value !== '') || isRegExp(value);

const FIELDS = {
  text: check.word,
  regex: check.regex,
  gone: check.kind('true, or the string or RegExp that is to go', (it) => typeof it === 'boolean' || isSought(it)),
  quietMs: check.someMillis,
  new: check.flag,
  listening: check.flag,
  title: check.kind('a string that is not empty, or a RegExp', isSought),
  bell: check.flag,
  context: check.kind('a whole number from 0 to 100', (it) => Number.isInteger(it) && Number(it) >= 0 && Number(it) <= 100),
};

const anyForm = check.kind(
  'a string that is not empty, a RegExp, a function, or { text, regex, gone, quietMs, new, listening, title, bell }',
  (value) => value == null || isSought(value) || check.isPlain(value),
);

/** @param {unknown} until */
function spelledOut(until) {
  anyForm(until, 'The condition');
  return typeof until === 'string' ? { text: until } : isRegExp(until) ? { regex: until } : until;
}

/** @param {import('../index.js').Condition} condition */
function request({ text, regex, gone = false, quietMs, new: onlyNew = false, listening = false, title, bell = false, context }) {
  const [sought, another] = [text, regex, gone].filter(isSought);
  if (another) throw check.invalid('Give one string or RegExp, as text, regex or gone.');
  if (gone && !sought) throw check.invalid('gone needs the text or regex that is to go.');
  if (context != null && (gone || !sought)) throw check.invalid('context needs a text or regex to match, and does not go with gone.');
  const shown = typeof sought === 'string' ? JSON.stringify(sought) : sought;
  const wanted = [
    shown && `${shown}${gone ? ' to go' : ''}`,
    quietMs && `${quietMs} ms of quiet`,
    listening && 'a port to open',
    title && `the title ${typeof title === 'string' ? JSON.stringify(title) : title}`,
    bell && 'a bell',
  ].filter(Boolean);
  return {
    ...(isRegExp(sought) ? { pattern: toPattern(sought) } : { text: sought }),
    gone: Boolean(gone),
    quietMs,
    new: onlyNew,
    listening,
    title: title && patternOf(title),
    bell,
    context,
    wanted: wanted.join(' or ') || 'the command to end or ask for input',
  };
}

/** @param {string | RegExp} value */
const patternOf = (value) => toPattern(isRegExp(value) ? value : new RegExp(value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')));

const sought = check.kind('a string that is not empty, or a RegExp', isSought, patternOf);

module.exports = { FIELDS, request, sought, spelledOut };

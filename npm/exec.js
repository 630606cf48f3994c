// exec(): one command, on pipes.
'use strict';
const { asker } = require('./ask.js');
const check = require('./check.js');
const { addon, call, origin, scope, warn } = require('./native.js');

const OPTIONS = { ...check.START, stdin: check.text, raw: check.flag, timeoutMs: check.someMillis };

/** @type {typeof import('../index.js').exec} */
async function exec(command, options) {
  check.word(command, 'command');
  const { signal, onAsk, ...given } = check.options(options, OPTIONS);
  const request = { ...given, command, ...origin() };
  const { warnings, notes, ...result } = await call(signal, (abort) => addon.exec(scope(), request, abort, asker(onAsk)));
  warn(warnings);
  return notes.length ? { ...result, notes } : result;
}

module.exports = { exec };

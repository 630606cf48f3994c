// `npm run test:fast -- FILE_OR_FOLDER... [--name PATTERN]`: only those end-to-end tests, on a debug build.
'use strict';
const { parseArgs } = require('node:util');
const { buildDebug } = require('./lib/addon.js');
const { forgetNpm, installIfNeeded } = require('./lib/npm.js');
const { ScriptError, main } = require('./lib/run.js');
const { findTests, runTests } = require('./lib/tests.js');

main(async () => {
  const { values, positionals } = parseArgs({ options: { name: { type: 'string' } }, allowPositionals: true });
  if (positionals.length === 0) throw new ScriptError('Usage: npm run test:fast -- FILE_OR_FOLDER... [--name PATTERN]');
  const files = findTests(positionals);
  await installIfNeeded();
  await buildDebug();
  forgetNpm();
  await runTests(files, values.name);
});

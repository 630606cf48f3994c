// `npm test`: the Rust tests, then every end-to-end test against the release addon.
// `npm test -- FILE_OR_FOLDER...` runs only those end-to-end tests.
'use strict';
const { buildRelease } = require('./lib/addon.js');
const { forgetNpm, installIfNeeded } = require('./lib/npm.js');
const { main } = require('./lib/run.js');
const { findTests, runTests, runUnitTests } = require('./lib/tests.js');

main(async () => {
  const chosen = process.argv.slice(2);
  const files = findTests(chosen);
  await installIfNeeded();
  await buildRelease();
  forgetNpm();
  if (chosen.length === 0) await runUnitTests();
  await runTests(files);
});

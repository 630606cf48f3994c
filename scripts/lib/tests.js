// Finding and running the end-to-end tests.
'use strict';
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { ScriptError, root, run } = require('./run.js');

const ALL_TESTS = path.join(root, '__test__');

/** Each file runs a server and real programs of its own, so more at once only starves them. */
const MAX_FILES_AT_ONCE = 4;

/**
 * The file itself, or the test files under a folder. Node 20 knows no globs, and given a folder it would
 * also run the support files.
 * @param {string} place
 * @returns {string[]}
 */
function testsAt(place) {
  const stats = fs.statSync(place, { throwIfNoEntry: false });
  if (!stats) return [];
  if (!stats.isDirectory()) return [place];
  return fs
    .readdirSync(place, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() || entry.name.endsWith('.test.mjs'))
    .flatMap((entry) => testsAt(path.join(place, entry.name)))
    .sort();
}

/**
 * The test files that `chosen` names, or all of them if it is empty.
 * @param {string[]} chosen Files and folders, relative to where npm was run.
 */
function findTests(chosen) {
  if (chosen.length === 0) return testsAt(ALL_TESTS);
  const files = chosen.flatMap((name) => {
    const found = testsAt(path.resolve(process.env.INIT_CWD ?? '.', name));
    if (found.length === 0) throw new ScriptError(`There are no tests at ${name}.`);
    return found;
  });
  return [...new Set(files)];
}

/**
 * @param {string[]} files
 * @param {string} [namePattern] Runs only the tests whose names match this regular expression.
 */
async function runTests(files, namePattern) {
  const flags = ['--test', '--test-reporter=spec'];
  const [major, minor] = process.versions.node.split('.').map(Number);
  const atOnce = Math.min(os.availableParallelism(), MAX_FILES_AT_ONCE);
  if (major > 20 || minor >= 10) flags.push(`--test-concurrency=${atOnce}`);
  if (namePattern !== undefined) flags.push(`--test-name-pattern=${namePattern}`);
  await run(process.execPath, [...flags, ...files], { stdout: 'inherit' });
}

module.exports = { findTests, runTests };

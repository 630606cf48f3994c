// Finding and running tests.
'use strict';
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { cargo } = require('./addon.js');
const { ScriptError, root, run } = require('./run.js');

const ALL_TESTS = path.join(root, '__test__');

/** A test file keeps a core busy for about a quarter of its time, and waits for the rest. */
const FILES_PER_CORE = 3;
/** Each file runs servers and real programs of its own, which take memory. */
const MAX_FILES_AT_ONCE = 12;

/**
 * Unit tests use the libraries that the release build has compiled. Our own crates are compiled as in a
 * debug build, which is quicker and checks more.
 */
const OWN_CRATES = ['terminal-mcp', 'engine', 'policy', 'term'];
const AS_IN_DEBUG = ['opt-level=0', 'codegen-units=16', 'debug-assertions=true', 'overflow-checks=true'];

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
  const atOnce = Math.min(os.availableParallelism() * FILES_PER_CORE, MAX_FILES_AT_ONCE);
  if (major > 20 || minor >= 10) flags.push(`--test-concurrency=${atOnce}`);
  if (namePattern !== undefined) flags.push(`--test-name-pattern=${namePattern}`);
  await run(process.execPath, [...flags, ...files], { stdout: 'inherit' });
}

async function runUnitTests() {
  const settings = OWN_CRATES.flatMap((name) => AS_IN_DEBUG.map((it) => `--config=profile.release.package.${name}.${it}`));
  await cargo(['test', '--release', '--locked', '--lib', ...settings], 'inherit');
}

module.exports = { findTests, runTests, runUnitTests };

// `node scripts/publish.js FOLDER [--stage]`: publishes the tarballs that release.js made, or stages them for a
// maintainer to approve. What the registry already has is skipped, so a run that failed halfway can be repeated.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { ScriptError, main, npm } = require('./lib/run.js');

/** @param {string} folder */
function tarballsIn(folder) {
  return fs.readdirSync(folder).flatMap((name) => (name.endsWith('.tgz') ? [path.join(folder, name)] : []));
}

/** @param {string} id A name and a version. */
async function isPublished(id) {
  // If the question fails for another reason than absence, publishing will too, and say why.
  const version = await npm(['view', id, 'version', '--prefer-online'], { stdout: 'capture' }).catch(() => '');
  return version.trim() !== '';
}

/** @param {string} name @param {string} version */
async function isStaged(name, version) {
  const listing = await npm(['stage', 'list', name, '--json'], { stdout: 'capture' }).catch(() => '[]');
  return JSON.parse(listing).some((/** @type {{ version: string }} */ item) => item.version === version);
}

main(async () => {
  if (!process.argv[2]) throw new ScriptError('Usage: node scripts/publish.js FOLDER [--stage]');
  const stage = process.argv[3] === '--stage';
  const folder = path.resolve(process.argv[2]);
  // The main package goes last, so that nobody installs it before its addons exist.
  for (const tarball of [...tarballsIn(path.join(folder, 'platforms')), ...tarballsIn(folder)]) {
    const listing = await npm(['pack', tarball, '--dry-run', '--json'], { stdout: 'capture' });
    const { id, name, version } = Object.values(JSON.parse(listing))[0];
    const tag = version.includes('-') ? ['--tag', 'next'] : [];
    if (await isPublished(id)) console.error(`${id} is already published.`);
    else if (stage && (await isStaged(name, version))) console.error(`${id} is already staged.`);
    else await npm([...(stage ? ['stage'] : []), 'publish', tarball, '--access', 'public', ...tag]);
  }
});

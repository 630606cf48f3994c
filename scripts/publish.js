// `node scripts/publish.js FOLDER`: publishes the tarballs that release.js made. What the registry already
// has is skipped, so a run that failed halfway can be repeated.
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

main(async () => {
  if (!process.argv[2]) throw new ScriptError('Usage: node scripts/publish.js FOLDER');
  const folder = path.resolve(process.argv[2]);
  // The main package goes last, so that nobody installs it before its addons exist.
  for (const tarball of [...tarballsIn(path.join(folder, 'platforms')), ...tarballsIn(folder)]) {
    const listing = await npm(['pack', tarball, '--dry-run', '--json'], { stdout: 'capture' });
    const { id } = Object.values(JSON.parse(listing))[0];
    if (await isPublished(id)) console.error(`${id} is already published.`);
    else await npm(['publish', tarball, '--access', 'public']);
  }
});

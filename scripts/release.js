// `node scripts/release.js ADDONS OUT`: makes the tarballs of a release from a folder of every platform's
// addon, and Windows's `conpty`. It publishes nothing.
//
// The main package gets its optionalDependencies only here. In the checkout they would make `npm ci` fetch
// versions that are not published yet.
'use strict';
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { addonName, targets } = require('./lib/addon.js');
const { copyPackage } = require('./lib/npm.js');
const { ScriptError, main, npm, readJson } = require('./lib/run.js');

/**
 * @param {string} folder
 * @param {object} manifest
 * @param {string} out
 */
async function pack(folder, manifest, out) {
  fs.writeFileSync(path.join(folder, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  fs.mkdirSync(out, { recursive: true });
  await npm(['pack', folder, '--pack-destination', out]);
}

main(async () => {
  const [addons, out] = process.argv.slice(2).map((folder) => path.resolve(folder));
  if (!out) throw new ScriptError('Usage: node scripts/release.js ADDONS OUT');
  const missing = [...targets().map(addonName), 'conpty'].filter((name) => !fs.existsSync(path.join(addons, name)));
  if (missing.length > 0) throw new ScriptError(`${addons} lacks ${missing.join(', ')}.`);

  const manifest = readJson('package.json');
  const staging = fs.mkdtempSync(path.join(os.tmpdir(), 'terminal-mcp-release-'));
  try {
    const folder = path.join(staging, 'main');
    await copyPackage(folder);
    // The fonts are embedded in the addon, so their licences go wherever it does.
    const notices = ['LICENSE', 'assets'].filter((name) => fs.existsSync(path.join(folder, name)));
    manifest.optionalDependencies = {};
    for (const target of targets()) {
      const platform = { ...readJson('npm', target, 'package.json'), version: manifest.version, repository: manifest.repository };
      const each = path.join(staging, target);
      fs.cpSync(path.join(addons, addonName(target)), path.join(each, addonName(target)));
      for (const name of notices) fs.cpSync(path.join(folder, name), path.join(each, name), { recursive: true });
      if (target.startsWith('win32')) fs.cpSync(path.join(addons, 'conpty'), path.join(each, 'conpty'), { recursive: true });
      await pack(each, platform, path.join(out, 'platforms'));
      manifest.optionalDependencies[platform.name] = platform.version;
      fs.rmSync(path.join(folder, 'npm', addonName(target)), { force: true });
    }
    fs.rmSync(path.join(folder, 'npm', 'conpty'), { recursive: true, force: true });
    await pack(folder, { ...manifest, scripts: undefined, devDependencies: undefined }, out);
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
});

// Microsoft's console, which goes beside the Windows addon. The one in Windows itself reorders output.
'use strict';
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { ScriptError, npm } = require('./run.js');

/** Microsoft's own package, which carries version 1.23 of the console. */
const PACKAGE = 'node-pty@1.1.0';
const SHA256 = {
  'conpty.dll': '7c7430632052ff703540b68371ec43821820aa1335d8e11dfbcd9ff00e9daaed',
  'OpenConsole.exe': 'd1fe7faa62f9e955e2ac2371f95d7e5513df4d496255097158f979c94782c5fc',
};

/** @param {string} folder */
function hasConpty(folder) {
  return Object.entries(SHA256).every(([name, hash]) => {
    const file = path.join(folder, name);
    return fs.existsSync(file) && createHash('sha256').update(fs.readFileSync(file)).digest('hex') === hash;
  });
}

/**
 * Puts the two files and their licence in `folder`, unless they are there.
 * @param {string} folder
 */
async function fetchConpty(folder) {
  if (hasConpty(folder)) return;
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'terminal-mcp-conpty-'));
  try {
    await npm(['install', PACKAGE, '--prefix', scratch, '--global=false', '--dry-run=false', '--ignore-scripts', '--no-audit']);
    const installed = path.join(scratch, 'node_modules', 'node-pty');
    const source = path.join(installed, 'prebuilds', 'win32-x64', 'conpty');
    if (!hasConpty(source)) throw new ScriptError(`The console in ${PACKAGE} is not the one that was expected.`);
    fs.cpSync(source, folder, { recursive: true });
    fs.copyFileSync(path.join(installed, 'LICENSE'), path.join(folder, 'LICENSE'));
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

module.exports = { fetchConpty };

// Copies the name, version and repository in package.json to every file that repeats them. `npm version` runs
// it between changing package.json and making the commit and the tag.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { targets } = require('./lib/addon.js');
const { main, readJson, root } = require('./lib/run.js');

const manifest = readJson('package.json');
const { name, version, repository } = manifest;
const owner = /github(?:\.com)?[:/]([^/]+)\//.exec(repository?.url ?? repository ?? '')?.[1];
const mcpName = owner ? `io.github.${owner}/terminal-mcp` : manifest.mcpName;

/**
 * Replaces what follows each pattern's group, and leaves the rest of the file as it is.
 * @param {string} file
 * @param {[RegExp, string][]} changes
 */
function set(file, ...changes) {
  let text = fs.readFileSync(path.join(root, file), 'utf8');
  for (const [pattern, value] of changes) {
    if (!text.match(pattern)) throw new Error(`${file} has nothing that matches ${pattern}.`);
    text = text.replace(pattern, (_, before) => before + value);
  }
  fs.writeFileSync(path.join(root, file), text);
}

/** @type {(key: string, value: string) => [RegExp, string]} */
const first = (key, value) => [new RegExp(`("${key}": ")[^"]*`), value];

main(async () => {
  for (const target of targets()) {
    // npm refuses a new name that ends in `-win32-x64-msvc` as spam.
    const own = `${name}-${target.replace(/^win32-(\w+)-msvc$/, 'windows-$1')}`;
    set(`npm/${target}/package.json`, first('name', own), first('version', version));
  }
  for (const file of ['deploy/mcpb/manifest.json', '.claude-plugin/plugin.json']) set(file, first('version', version));
  for (const file of ['Cargo.toml', 'Cargo.lock', 'fuzz/Cargo.lock']) {
    set(file, [/(name = "terminal-mcp"\nversion = ")[^"]*/, version]);
  }
  set('package.json', first('mcpName', mcpName));
  set('package-lock.json', first('name', name), [/("": \{\s*"name": ")[^"]*/, name]);
  set('deploy/server.json', first('name', mcpName), first('identifier', name), [/("version": ")[^"]*/g, version]);
  set('deploy/kubernetes/server.yaml', [/(image: terminal-mcp:)\S*/, version]);
  set('install.sh', [/^(package=).*/m, name]);
});

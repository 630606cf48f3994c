// A copy of the checkout, as Windows and a release would treat it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { succeed } from '../support/install.mjs';
import { root } from '../support/programs.mjs';
import { tempDir } from '../support/server.mjs';

const HOOKS = 'crates/engine/src/shell/hooks';
const FILES = ['.gitattributes', '.claude-plugin', 'Cargo.lock', 'Cargo.toml', 'deploy', 'fuzz/Cargo.lock', 'install.sh', 'npm', 'package-lock.json', 'package.json', 'scripts', HOOKS];

async function repository(t) {
  const cwd = tempDir(t);
  const HOME = tempDir(t, { '.gitconfig': '[user]\nname = test\nemail = test@example.com\n' });
  const run = (program, ...args) => succeed(program, args, { cwd, env: { HOME, PATH: process.env.PATH, npm_config_update_notifier: 'false' } });
  for (const file of FILES) fs.cpSync(path.join(root, file), path.join(cwd, file), { recursive: true, filter: (it) => !it.endsWith('.node') });
  await run('sh', '-ec', 'git init; git add .; git commit -m first');
  return { run, read: (file) => fs.readFileSync(path.join(cwd, file), 'utf8') };
}

test('a checkout with core.autocrlf leaves the hooks without carriage returns', async (t) => {
  const { run, read } = await repository(t);
  await run('git', 'clone', '--config', 'core.autocrlf=true', '.', 'windows');
  for (const name of fs.readdirSync(path.join(root, HOOKS))) assert.doesNotMatch(read(`windows/${HOOKS}/${name}`), /\r/, name);
});

test('`npm version` carries the name, address and version everywhere, commits and tags', async (t) => {
  const { run, read } = await repository(t);
  await run('npm', 'pkg', 'set', 'name=@some/terminal', 'repository=github:someone/terminal');
  await run('git', 'commit', '-am', 'name');
  await run('npm', 'version', '77.8.9');
  assert.deepEqual([await run('git', 'status', '--porcelain'), await run('git', 'tag')], ['', 'v77.8.9\n']);
  const { version } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
  const holding = (text, commit) => run('git', 'grep', '-lF', text, commit).then((names) => names.replaceAll(`${commit}:`, ''));
  assert.equal(await holding('77.8.9', 'HEAD'), await holding(version, 'HEAD~'));
  const server = JSON.parse(read('deploy/server.json'));
  assert.deepEqual([server.name, server.packages[0].identifier], ['io.github.someone/terminal-mcp', '@some/terminal']);
  assert.equal(JSON.parse(read('npm/win32-x64-msvc/package.json')).name, '@some/terminal-windows-x64');
  assert.match(read('install.sh'), /^package=@some\/terminal$/m);
});

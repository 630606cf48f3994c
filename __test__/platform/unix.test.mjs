// What macOS does in its own way. Linux runs these too, which keeps them right.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { bareEnv, forEachShell, isAlive, isWindows, start } from '../support/platform.mjs';
import { find } from '../support/programs.mjs';
import { tempDir, until } from '../support/server.mjs';
import { done } from '../support/shells.mjs';

const inEachShell = isWindows ? () => {} : forEachShell;

inEachShell("the real start-up files load, and the user's git stays in front of the system's", async (t, shell) => {
  const env = bareEnv(t);
  const own = tempDir(t);
  fs.writeFileSync(path.join(own, 'git'), '#!/bin/sh\necho own\n', { mode: 0o755 });
  for (const name of ['.bashrc', '.zshrc']) fs.writeFileSync(path.join(env.HOME, name), 'loaded=yes\n');
  const { run } = await start(t, { shell, rc: true, env: { ...env, PATH: `${own}:${env.PATH}` } });
  done(await run('echo $loaded; git', { session_id: 'named' }), 'yes\nown');
});

inEachShell('a nested shell reports exit codes, also after each exec', async (t, shell) => {
  const { run } = await start(t, { shell });
  for (const command of [shell.name, `exec ${shell.name}`, `exec ${shell.name}`]) {
    await run(command);
    done(await run('echo inside; (exit 3)'), 'inside', 3);
  }
});

inEachShell('close ends a shell whose output is held by Ctrl+S', async (t, shell) => {
  const { run, press, call } = await start(t, { shell });
  const pid = Number((await run('stty ixon; echo $$')).output);
  await run('while :; do echo more; done', { until: 'more' });
  await press('Ctrl+S', { timeout: 0 });
  await call('session_manager', { action: 'close', session_id: 'default' });
  await until(() => !isAlive(pid));
});

inEachShell('a file goes through the shell, both ways', async (t, shell) => {
  const { run, call, cwd } = await start(t, { shell });
  const bytes = Buffer.from(Array.from({ length: 70_000 }, (_, index) => index % 256));
  fs.writeFileSync(path.join(cwd, 'sent'), bytes);
  await run('true');
  await call('copy_file', { direction: 'upload', local: path.join(cwd, 'sent'), remote: 'there' });
  const { text } = await call('copy_file', { direction: 'download', local: path.join(cwd, 'back'), remote: 'there' });
  assert.ok(fs.readFileSync(path.join(cwd, 'back')).equals(bytes), text);
});

const WATCH = `const fs = require('fs');
fs.watch('.', () => (console.log('changed'), process.exit()));
setInterval(() => fs.writeFileSync('touched', ''), 50);`;
const canConfine = process.platform === 'darwin' || (!isWindows && find('bwrap'));

test('in the sandbox a folder can be watched, and the terminal has a name', { skip: !canConfine && 'needs a sandbox' }, async (t) => {
  const { run } = await start(t, { args: ['--sandbox'], cwd: tempDir(t, { 'watch.js': WATCH }) });
  done(await run('node watch.js'), 'changed');
  done(await run('tty'), /^\/dev\//);
});

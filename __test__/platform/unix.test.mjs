// What macOS does in its own way. Linux runs these too, which keeps them right.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { bareEnv, cli, forEachShell, isAlive, isWindows, start, timeout } from '../support/platform.mjs';
import { find } from '../support/programs.mjs';
import { bin, defer, tempDir, until } from '../support/server.mjs';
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

// Apple's perl hides its environment, as do its screen and ssh. It forks twice, and each parent ends when it is told to.
const DAEMON = `use POSIX; sub await { select undef, undef, undef, 0.01 until -e $_[0] }
if (fork) { await 'first'; exit } setsid; if (fork) { await 'second'; exit }
open my $file, '>', 'staged'; print $file $$; close $file; rename 'staged', 'pid'; sleep 600;`;

test('close ends a daemon with no environment, and spares a kept session', { skip: (isWindows || !find('perl')) && 'needs perl' }, async (t) => {
  const { run, call, cwd, env } = await start(t, { cwd: tempDir(t, { 'daemon.pl': DAEMON }) });
  defer(t, () => cli(['close', '-s', 'kept'], { cwd, env }));
  const kept = await run(`"${process.execPath}" "${bin}" run -s kept --no-rc --timeout=${timeout} 'echo $$'`);
  await run('env -i perl daemon.pl >/dev/null 2>&1 &');
  await until(() => fs.existsSync(path.join(cwd, 'pid')));
  done(await run('touch first second; wait'));
  const daemon = Number(fs.readFileSync(path.join(cwd, 'pid'), 'utf8'));
  assert.ok(isAlive(daemon));
  await call('session_manager', { action: 'close', session_id: 'default' });
  await until(() => !isAlive(daemon));
  assert.ok(isAlive(parseInt(kept.output)), kept.text);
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

const LISTEN = `const net = require('net');
const server = net.createServer((socket) => socket.end('served')).listen(0, '127.0.0.1', () =>
  net.connect(server.address().port, '127.0.0.1').on('data', (data) => (console.log(String(data)), process.exit())));`;

test('in the sandbox, an allowlist with localhost lets a test serve itself', { skip: !canConfine && 'needs a sandbox' }, async (t) => {
  const policy = JSON.stringify({ network: { mode: 'allowlist', allowedDomains: ['localhost'] } });
  const { run } = await start(t, { args: ['--sandbox-config', 'policy.json'], cwd: tempDir(t, { 'listen.js': LISTEN, 'policy.json': policy }) });
  done(await run('node listen.js'), 'served');
});

// The built-in rules, with no flag. `rimraf` is a stand-in that deletes nothing; the verdicts are tested in crates/policy.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { clientThatAsks, denied, standIns } from '../support/guards.mjs';
import { needs } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';
import { SETTLED_HOME, done, forEachShell } from '../support/shells.mjs';
import { startSshd } from '../support/sshd.mjs';

const HOME = /nobody to ask.*a home folder/;
const PROJECT = /nobody to ask.*the whole project/;

async function start(t, options = {}) {
  const { dir, PATH, ran } = standIns(t);
  fs.copyFileSync(path.join(dir, 'wreck'), path.join(dir, 'rimraf'));
  const server = await startServer(t, { ...options, env: { PATH } });
  fs.mkdirSync(path.join(server.cwd, 'dist'));
  return { ...server, runs: () => ran().length };
}

test('every way in meets them', async (t) => {
  const { call, run, runs } = await start(t);
  denied(await run('rimraf ~'), HOME);
  denied(await run('rimraf ~', { session_id: 'kept', keep: true }), HOME);
  denied(await call('execute_command', { command: 'rimraf *' }), PROJECT);
  denied(await call('execute_command', { command: 'sh', stdin: 'rimraf ~' }), HOME);
  denied(await call('session_manager', { action: 'create', session_id: 'job', command: 'rimraf ~' }), HOME);
  denied(await run('rimraf "$OUT"/*'), /write \$\{OUT:\?\}/);
  await call('session_manager', { action: 'close', session_id: 'kept' });
  assert.equal(runs(), 0);
});

test('the verdict is for the directory that the command will run in', async (t) => {
  const { run, runs, cwd } = await start(t);
  await run('cd dist');
  done(await run('rimraf *'), 'wreck done');
  denied(await run('rimraf *', { cwd }), PROJECT);
  const [, behind] = await Promise.all([run('sleep 0.2; cd ..'), run('rimraf *')]);
  denied(behind, PROJECT);
  done(await run('rimraf *', { cwd: 'dist' }), 'wreck done');
  assert.equal(runs(), 2);
});

forEachShell('a typed line meets them however it comes', async (t, shell) => {
  const { run, send, type, press, runs } = await start(t, { args: ['--shell', shell.path], dotfiles: SETTLED_HOME });
  await run('true');
  denied(await send('rimraf ~'), HOME);
  await type('rimraf ~');
  denied(await press('Enter'), HOME);
  await type('rim');
  denied(await send('raf *'), PROJECT);
  denied(await type('rimrafx\x7f ~\n'), HOME);
  await send('echo rimraf ~');
  denied(await press('ArrowUp Ctrl+A Delete Delete Delete Delete Delete Enter'), HOME);
  assert.equal(runs(), 0);
}, ['bash', 'zsh', 'fish']);

test('they leave alone what cannot be known, and text for a program', async (t) => {
  const { call, run, send, type, press, cwd } = await start(t);
  done(await run('p=$(command -v echo); eval "$(echo true)"; echo true | sh; $p rm'), 'rm');
  await send('echo one\n');
  await run('cat > notes');
  await type('rimraf ~\nrimraf /\n');
  await call('send_input', { text: 'rimraf *\nrimraf .', each_line: true });
  await press('Ctrl+D');
  assert.equal(fs.readFileSync(path.join(cwd, 'notes'), 'utf8'), 'rimraf ~\nrimraf /\nrimraf *\nrimraf .\n');
});

test('behind ssh', needs('sshd'), async (t) => {
  const { run, send, runs, env } = await start(t);
  await run(await startSshd(t, { HOME: env.HOME, PATH: env.PATH }));
  denied(await send('rimraf ~'), HOME);
  denied(await run('rimraf /usr'), /a system folder/);
  done(await run('cd /etc'), '');
  denied(await run('rimraf *'), /a system folder/);
  assert.equal(runs(), 0);
});

test('the person can allow it, and the flag turns them off', async (t) => {
  const messages = [];
  const client = clientThatAsks(({ message }) => {
    messages.push(message);
    return { action: 'accept', content: { allow: true } };
  });
  const asking = await start(t, { client });
  await asking.run('true');
  done(await asking.run('rimraf ~', { cwd: 'dist' }), 'wreck done');
  assert.match(messages.join(), /Directory: .*dist.*home folder/s);
  const off = await start(t, { args: ['--builtin-rules=false'] });
  done(await off.run('rimraf ~'), 'wreck done');
});

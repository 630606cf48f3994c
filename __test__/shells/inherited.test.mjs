// What the client's own environment must not do to an agent's programs.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { find, needs } from '../support/programs.mjs';
import { bin, defer, startServer, tempDir } from '../support/server.mjs';
import { done, inState } from '../support/shells.mjs';
import { startWrapped } from '../support/wrapped.mjs';

async function inBothTools({ run, call }, command, output) {
  done(await run(command), output);
  assert.equal((await call('execute_command', { command })).output, output);
}

test("gpg asks in the session, and not on the client's terminal", needs('gpg', 'pinentry-curses', 'git'), async (t) => {
  const persons = await startServer(t);
  const tty = (await persons.run('tty')).output;
  const dotfiles = { '.gnupg/gpg-agent.conf': `pinentry-program ${find('pinentry-curses')}\ns2k-count 65536\n` };
  const { run, send, call, env } = await startServer(t, { env: { GPG_TTY: tty, SSH_TTY: tty }, dotfiles });
  const stopAgent = () => execFileSync('gpgconf', ['--kill', 'gpg-agent'], { env });
  defer(t, stopAgent);
  fs.chmodSync(path.join(env.HOME, '.gnupg'), 0o700);
  const key = ['--batch', '--pinentry-mode=loopback', '--passphrase=open-sesame', '--quick-gen-key', 'a <a@b.test>', 'ed25519'];
  execFileSync('gpg', key, { env, stdio: 'ignore' });
  stopAgent();

  const commit = 'git init -q; git -c user.name=a -c user.email=a@b.test commit -q -S --allow-empty -m signed';
  assert.equal((await call('execute_command', { command: commit })).meta.exit_code, 128);
  const asked = await run(commit);
  assert.match(asked.text, /Passphrase:/);
  assert.match(asked.meta.state, /^needs_/);
  await send('open-sesame');
  assert.equal((await call('wait_for')).meta.exit_code, 0);
  done(await run('git log --format=%G?; echo "[$SSH_TTY]"'), 'G\n[]');
  assert.doesNotMatch((await persons.json('takeScreenshot')).content, /Passphrase/);
});

test("Electron's switch is withheld, unless the call gives it", async (t) => {
  const server = await startServer(t, { env: { ELECTRON_RUN_AS_NODE: '1', ELECTRON_MIRROR: 'mine' } });
  const command = 'echo "[$ELECTRON_RUN_AS_NODE] $ELECTRON_MIRROR"';
  await inBothTools(server, command, '[] mine');
  assert.equal((await server.call('execute_command', { command, env: { ELECTRON_RUN_AS_NODE: '1' } })).output, '[1] mine');
});

test("an AppImage's name, programs and libraries are withheld", needs('zsh'), async (t) => {
  const image = '/tmp/.mount_editor';
  const env = {
    APPIMAGE: '/opt/editor.AppImage',
    APPDIR: image,
    ARGV0: 'editor.AppImage',
    PATH: `${image}/usr/bin:/usr/bin:/bin`,
    LD_LIBRARY_PATH: `${image}/usr/lib/:`,
    PYTHONPATH: `${image}/share:${image}2/mine`,
  };
  const server = await startServer(t, { env, args: ['--shell', 'zsh'] });
  const command = `sh -c 'echo "$0 \${LD_LIBRARY_PATH-none} $PYTHONPATH [$APPDIR]"'; echo $PATH | grep -c mount_editor; true`;
  await inBothTools(server, command, `sh none ${image}2/mine []\n0`);
});

test("a variable that only shares a launcher's name is kept", async (t) => {
  const server = await startServer(t, { env: { APPDIR: '/usr', npm_config_prefix: '/usr/mine' } });
  await inBothTools(server, 'echo $APPDIR $npm_config_prefix', '/usr /usr/mine');
});

test('what npx sets to start the server is withheld', needs('npx'), async (t) => {
  const command = () => ['env', 'npm_config_fund=false', 'npx', '-y', '--offline', '-c', `"${process.execPath}" "${bin}"`];
  const { call } = await startWrapped(t, { command });
  const { output } = await call('execute_command', { command: 'echo "[$npm_config_yes$npm_config_call$npm_config_prefix] $npm_config_fund"' });
  assert.equal(output, '[] false');
});

test('a $SHELL that has no hooks gives its PATH, and bash runs the commands', needs('tcsh'), async (t) => {
  const folder = tempDir(t);
  fs.writeFileSync(path.join(folder, 'brewed'), '#!/bin/sh\necho found; exit 3\n', { mode: 0o755 });
  const { run } = await startServer(t, { env: { SHELL: find('tcsh') }, dotfiles: { '.tcshrc': `setenv PATH ${folder}:$PATH\n` } });
  done(await run('export A=1 && brewed 2>&1'), 'found', 3);
});

test('a shell with no hooks takes commands though its prompt has a right side', needs('tcsh'), async (t) => {
  const dotfiles = { '.tcshrc': 'set prompt="%/> " rprompt="%P today"\n' };
  const { run } = await startServer(t, { args: ['--shell', 'tcsh'], dotfiles });
  for (const word of ['one', 'two']) inState(await run(`echo ${word}`), 'idle', word);
});

test('when memory runs out, commands go before the server', { skip: process.platform !== 'linux' }, async (t) => {
  const server = await startServer(t);
  const file = `/proc/${server.pid}/oom_score_adj`;
  for (const [ours, theirs] of [[200, 500], [900, 1000]]) {
    if (Number(fs.readFileSync(file, 'utf8')) > ours) continue;
    fs.writeFileSync(file, String(ours));
    await server.call('session_manager', { action: 'close', session_id: 'default' });
    await inBothTools(server, 'cat /proc/self/oom_score_adj', String(theirs));
    assert.equal(Number(fs.readFileSync(file, 'utf8')), ours);
  }
});

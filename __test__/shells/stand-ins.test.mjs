// What desktop clients and macOS do to a shell, brought about on any Unix.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { installOsascript, sampleDesktop } from '../support/mac-apps.mjs';
import { find, needs } from '../support/programs.mjs';
import { isolatedEnv, startServer, tempDir } from '../support/server.mjs';
import { done, inState } from '../support/shells.mjs';

function writeProgram(file, text) {
  fs.writeFileSync(file, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return file;
}

describe("the user's own PATH", needs('zsh'), () => {
  async function start(t, more, args = []) {
    const folder = tempDir(t);
    writeProgram(path.join(folder, 'brewed'), 'echo found');
    const dotfiles = { '.zshrc': `echo Welcome; echo >>~/starts; PATH=${folder}:$PATH\n${more}` };
    return startServer(t, { args, env: { SHELL: find('zsh') }, dotfiles });
  }

  test('reaches named sessions and one-shot commands, and is asked for once', async (t) => {
    const { run, call, env } = await start(t, '');
    done(await run('brewed; echo ${BASH_VERSION:+bash}', { session_id: 'named' }), 'found\nbash');
    assert.equal((await call('execute_command', { command: 'brewed' })).output, 'found');
    assert.equal(fs.readFileSync(path.join(env.HOME, 'starts'), 'utf8'), '\n');
  });

  test('is left alone with --no-rc', async (t) => {
    const { call } = await start(t, '', ['--no-rc']);
    assert.equal((await call('execute_command', { command: 'brewed' })).meta.exit_code, 127);
  });

  test('is given up when the start-up files hang', async (t) => {
    const { call } = await start(t, 'sleep 600');
    assert.equal((await call('execute_command', { command: 'echo ran' })).output, 'ran');
  });
});

test('a shell with no hooks gets time for its start-up files', needs('tcsh'), async (t) => {
  const { run } = await startServer(t, { args: ['--shell', 'tcsh'], dotfiles: { '.tcshrc': 'sleep 1\n' } });
  inState(await run('echo one'), 'idle', 'one');
});

test("the variables of the server's own terminal app are withheld", async (t) => {
  const env = { TERM_PROGRAM: 'Apple_Terminal', TERM_SESSION_ID: 'w0t0', ITERM_SESSION_ID: 'w0t0p0' };
  done(await (await startServer(t, { env })).run('echo "[$TERM_PROGRAM$TERM_SESSION_ID$ITERM_SESSION_ID]"'), '[]');
});

test('a server started in / with no root works in the home folder', async (t) => {
  const { run, call, env } = await startServer(t, { cwd: '/' });
  done(await run('pwd'), env.HOME);
  assert.equal((await call('execute_command', { command: 'pwd' })).output, env.HOME);
});

test('the Mac apps are not resources until they have been asked for', async (t) => {
  const folder = tempDir(t);
  installOsascript(folder, sampleDesktop());
  fs.renameSync(path.join(folder, 'osascript'), path.join(folder, 'model'));
  writeProgram(path.join(folder, 'osascript'), `touch ${folder}/ran; exec ${folder}/model "$@"`);
  const { client, call } = await startServer(t, { env: { PATH: `${folder}:${isolatedEnv(t).PATH}` } });
  const names = async () => (await client.listResources()).resources.map(({ name }) => name);
  assert.deepEqual(await names(), ['default']);
  assert.ok((await call('get_screen', { session_id: 'mistyped' })).isError);
  assert.ok(!fs.existsSync(path.join(folder, 'ran')));
  await call('list_sessions');
  assert.ok((await names()).includes('iterm2:A-1'));
});

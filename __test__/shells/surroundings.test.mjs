// What a person's machine does around a shell: multiplexers, locales, start-up files and moved folders.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { find, needs } from '../support/programs.mjs';
import { defer, isolatedEnv, startServer, tempDir } from '../support/server.mjs';
import { SETTLED_HOME, done, failed, forEachShell, inState, refused } from '../support/shells.mjs';
import { startSshd } from '../support/sshd.mjs';

const SSH = needs('ssh', 'sshd', 'ssh-keygen');
const UNIX = ['bash', 'zsh', 'sh', 'fish'];
const start = (t, shell, options) => startServer(t, { args: ['--shell', shell.path], dotfiles: SETTLED_HOME, ...options });

/** A tmux server in a folder of the test's own, which stands for the person's. */
function personsTmux(t) {
  const env = isolatedEnv(t);
  const tmux = (...words) => execFileSync('tmux', ['-f', '/dev/null', ...words], { env, encoding: 'utf8' }).trim();
  tmux('new-session', '-d', '-s', 'main', 'cat');
  defer(t, () => tmux('kill-server'));
  return { tmux, folder: env.TMUX_TMPDIR };
}

test("a session's tmux is not the person's", needs('tmux'), async (t) => {
  const { tmux, folder } = personsTmux(t);
  const inside = { TMUX: tmux('display', '-p', '#{socket_path},#{pid},0'), TMUX_PANE: '%0', STY: '1.main' };
  for (const more of [inside, {}]) {
    const dotfiles = { '.bashrc': `export TMUX_TMPDIR=${folder}` };
    const { run, call, json } = await startServer(t, { env: { TMUX_TMPDIR: folder, ...more }, dotfiles });
    done(await run('echo "[$TMUX$TMUX_PANE$STY]"; tmux new -d -s test cat; tmux ls -F "#S"'), '[]\ntest');
    assert.equal((await call('execute_command', { command: 'tmux ls -F "#S"; tmux kill-server' })).output, 'test');
    assert.equal(tmux('ls', '-F', '#S'), 'main');
    assert.ok((await json('list_sessions')).sessions.some(({ id, session_id }) => (id ?? session_id) === 'tmux:%0'));
  }
});

forEachShell('start-up files that start tmux and add to PATH', async (t, shell) => {
  const bin = tempDir(t);
  fs.writeFileSync(path.join(bin, 'added'), '#!/bin/sh\necho found\n', { mode: 0o755 });
  const rc = `PATH=${bin}:$PATH\n[ -z "$TMUX" ] && exec tmux new -A -s main\n[ -n "$STY" ] || exec screen -RR\n`;
  const fish = `set PATH ${bin} $PATH\nset -q TMUX; or exec tmux new -A -s main\n`;
  const dotfiles = { ...SETTLED_HOME, '.bashrc': rc, '.zshrc': rc, '.shrc': rc, '.config/fish/config.fish': fish };
  const env = { SHELL: shell.path, ENV: '$HOME/.shrc' };
  const { run, call } = await startServer(t, { env, dotfiles });
  done(await run('added; echo "[$TMUX$STY]"'), 'found\n[]');
  if (shell.args) return;
  assert.equal((await call('execute_command', { command: 'added' })).output, 'found');
}, UNIX);

forEachShell('a strict script that breaks stops, and the shell lives', async (t, shell) => {
  if (shell.name === 'bash-3.2') return t.skip('it ends');
  const { run, cwd } = await start(t, shell, { files: { 'sub/lib': 'echo "$UNSET"\n' } });
  const strict = shell.say({ sh: 'set -eu', bash: 'set -euo pipefail', zsh: 'set -euo pipefail' });
  done(await run(`cd sub; kept='a b'; f() { echo "$kept"; }`));
  for (const broken of ['echo "$UNSET"', 'if then', '. ./lib', 'g() { echo "${UNSET:?}"; }; g', '(false; touch after)']) {
    if (shell.family === 'zsh' && broken === '. ./lib') continue;
    failed(await run(`${strict}\n${broken}\ntouch after`));
    assert.equal(done(await run('false; f; ls'), 'a b\nlib').meta.cwd, path.join(cwd, 'sub'));
  }
  inState(await run('head -n 1'), 'needs_input');
}, ['bash', 'zsh', 'sh']);

forEachShell('an ERR trap from a sourced file runs once', async (t, shell) => {
  const files = { lib: `trap 'echo trapped' ERR\n` };
  for (const commands of [['source lib', 'false'], ['. ./lib; false']]) {
    const { run } = await start(t, shell, { files });
    let reply;
    for (const command of commands) reply = await run(command);
    done(reply, 'trapped', 1);
    done(await run('echo next'), 'next');
  }
}, ['bash', 'zsh']);

test('a locale in another encoding becomes one in UTF-8', async (t) => {
  const { run, call } = await startServer(t, { env: { LANG: 'de_DE.ISO-8859-1', LC_ALL: 'de_DE@euro' } });
  done(await run('locale charmap'), 'UTF-8');
  assert.equal((await call('execute_command', { command: 'locale charmap' })).output, 'UTF-8');
});

test('a one-shot command is wide, and asks no package question', needs('python3'), async (t) => {
  const { call } = await startServer(t);
  const command = `python3 -c 'import shutil; print(shutil.get_terminal_size().columns)'; echo $DEBIAN_FRONTEND`;
  assert.equal((await call('execute_command', { command })).output, '400\nnoninteractive');
});

test('a shell behind a relay that has no name we know', { ...SSH, ...needs('python3') }, async (t) => {
  const { run, press, cwd } = await startServer(t);
  const ssh = await startSshd(t, { HOME: tempDir(t) });
  fs.copyFileSync(find('ssh'), path.join(cwd, 'cloud'));
  inState(await run(ssh.replace(find('ssh'), './cloud')), 'needs_input');
  done(await run('printenv SSH_CONNECTION'), /^127/);
  inState(await run(`python3 -qi -c 'import sys; sys.ps1 = "$ "'`), 'needs_input');
  refused(await run('echo typed'), /holds the session/);
  done(await press('Ctrl+D'));
  done(await run('exit 0'));
  inState(await run(`node -e 'require("repl").start("me@web:~$ ")'`), 'needs_input');
  refused(await run('echo typed'), /holds the session/);
});

test('far prompt themes', SSH, async (t) => {
  const home = tempDir(t);
  const ssh = await startSshd(t, { HOME: home, LANG: 'C.UTF-8' });
  const { run, send } = await startServer(t);
  for (const prompt of ['\\w » ', '\\u@\\h \\w\\n> ', '╭─\\w\\n╰─➤ ', 'web\\nready ']) {
    fs.writeFileSync(path.join(home, '.bash_profile'), `theme() { PS1='${prompt}'; }; PROMPT_COMMAND=theme`);
    inState(await run(ssh), 'needs_input');
    if (prompt.includes('ready')) {
      refused(await run('true'), /holds the session/);
      await send(`PS1='$ '`);
    }
    done(await run('printenv SSH_CONNECTION'), /^127\S* \d+ \S+ \d+$/);
    done(await run('exit 0'));
  }
});

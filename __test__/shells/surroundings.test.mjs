// What a person's machine does around a shell: multiplexers, locales, start-up files and moved folders.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { find, needs } from '../support/programs.mjs';
import { defer, isolatedEnv, startServer, tempDir } from '../support/server.mjs';
import { SETTLED_HOME, behaves, done, failed, forEachShell, inState, refused } from '../support/shells.mjs';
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

forEachShell('start-up files that go by TERM or SHLVL, or start another shell', async (t, shell) => {
  const guards = shell.say({
    sh: [
      '[ "$TERM" != tmux-256color ] && exec tmux new -A -s main',
      'case $TERM in\n  screen*) ;;\n  *) exec screen -RR ;;\nesac',
      'if [ "$TERM" = xterm-256color ]; then\n  tmux attach || tmux new\n  exit\nfi',
      `[ "$SHLVL" -lt 2 ] && exec ${find('tmux')} new -A -s main 2>/dev/null`,
      '. ~/sourced',
      `[ -z "$TMUX" ] && exec tmux\nexport LATER=read; exec ${find('fish')}`,
    ],
    fish: ['if not string match -q "screen*" $TERM\n  exec tmux\nend', 'test $SHLVL -lt 2; and exec tmux'],
  });
  for (const guard of guards) {
    const file = shell.say({ bash: '.bashrc', zsh: '.zshrc', fish: '.config/fish/config.fish' });
    const sourced = '[ "$TERM" = screen-256color ] || exec tmux new -A -s main';
    const dotfiles = { ...SETTLED_HOME, sourced, [file]: `${guard}\nexport LATER=read PATH="$PATH:/later"\n` };
    const { run, call } = await startServer(t, { env: { SHELL: shell.path, SHLVL: '0' }, dotfiles });
    done(await run('echo "$LATER $TERM [$TMUX]"'), 'read xterm-256color []');
    if (!guard.includes('LATER')) assert.match((await call('execute_command', { command: 'echo $PATH' })).output, /later/, guard);
  }
}, ['bash', 'zsh', 'fish']);

forEachShell('start-up files that always start tmux are skipped, and the reply says so', async (t, shell) => {
  const { tmux, folder } = personsTmux(t);
  const rc = 'exec tmux new -A -s main\n';
  const dotfiles = { ...SETTLED_HOME, '.bashrc': rc, '.zshrc': rc, '.shrc': rc, '.config/fish/config.fish': rc };
  const server = await start(t, shell, { env: { TMUX_TMPDIR: folder, ENV: '$HOME/.shrc' }, dotfiles });
  assert.match(done(await server.run('echo "[$TMUX]"'), '[]').text, /start-up files were skipped/);
  await behaves(server);
  assert.equal(tmux('ls', '-F', '#S #{session_attached} #{session_windows}'), 'main 0 1');
}, UNIX);

test('start-up files start no tmux in a sandbox either', needs('tmux', 'bwrap'), async (t) => {
  const dotfiles = { '.bashrc': '[ -z "$TMUX" ] && exec tmux\n[ $SHLVL = 1 ] && exec tmux\nLATER=read' };
  const { run } = await startServer(t, { args: ['--sandbox'], env: { SHLVL: '0' }, dotfiles });
  done(await run('echo "$LATER [$TMUX]"'), 'read []');
});

forEachShell('ps cuts no line, and other programs see the real width', async (t, shell) => {
  const { run } = await start(t, shell);
  const long = `${'x'.repeat(300)}-end`;
  await run(`sh -c 'sleep 600; : ${long}' &`);
  done(await run('ps -f'), new RegExp(long));
  done(await run('tput cols'), '120');
}, ['bash', 'zsh', 'fish']);

async function followsItsDirectory({ run }, top) {
  const [dist, old] = [path.join(top, 'dist'), path.join(top, 'old')];
  fs.mkdirSync(dist);
  done(await run(`cd ${top}; cd dist`));
  fs.rmdirSync(dist);
  fs.mkdirSync(dist);
  fs.writeFileSync(path.join(dist, 'new'), '');
  done(await run('ls'), 'new');
  assert.equal(done(await run('cd -')).meta.cwd, top);

  done(await run('cd dist'));
  fs.renameSync(dist, old);
  refused(await run('touch made'), /deleted or moved/);
  assert.deepEqual(fs.readdirSync(old), ['new']);
  assert.match(done(await run('ls'), 'new').footer, /deleted or moved/);

  done(await run(`cd ${old}`));
  fs.rmSync(old, { recursive: true });
  assert.doesNotMatch(done(await run(`cd ${top}`)).footer, /deleted/);
}

forEachShell('what a command or something else leaves amiss', async (t, shell) => {
  const server = await start(t, shell);
  const { run, call, cwd } = server;
  await followsItsDirectory(server, cwd);

  const lose = shell.say({ zsh: 'for path in a b; do :; done', fish: 'set PATH a', sh: 'PATH=a' });
  const { footer } = done(await run(lose));
  assert.match(footer, /PATH/);
  assert.doesNotMatch(done(await run(footer.match(/`(.*)`/)[1])).footer, /PATH/);
  done(await run('env true'), '');

  const command = 'pgrep -f no-such-daemon-here || echo down';
  assert.equal((await call('execute_command', { command })).output, 'down');
  if (shell.family === 'fish') return;

  failed(await run(`sh -c 'stty raw; exit 1'`));
  assert.match((await run('stty -a')).output, / icanon/);

  assert.match(done(await run('exec >build.log 2>&1'), '').footer, /build\.log/);
  const hidden = done(await run('echo hi'), '').footer;
  assert.match(hidden, /build\.log/);
  assert.doesNotMatch(done(await run(`${hidden.match(/`(.*)`/)[1]}; echo back`), 'back').footer, /build\.log/);
}, UNIX);

forEachShell('a strict script hands back its directory and variables', async (t, shell) => {
  const { run, cwd } = await start(t, shell, { files: { 'sub/lib': 'echo "$UNSET"\n' } });
  done(await run(`cd sub; kept='a b'; f() { echo "$kept"; }`));
  for (const broken of ['echo "$UNSET"', 'if then', '. ./lib', 'g() { echo "${UNSET:?}"; }; g', '(false; touch after)']) {
    failed(await run(`set -eu\n${broken}\ntouch after`));
    assert.equal(done(await run('false; f; ls'), 'a b\nlib').meta.cwd, path.join(cwd, 'sub'));
  }
  inState(await run('head -n 1'), 'needs_input');
}, ['sh']);

forEachShell('an ERR trap from a sourced file runs once', async (t, shell) => {
  const files = { lib: `trap 'echo trapped' ERR\n`, later: 'arm() { . ./lib; }' };
  for (const commands of [['source lib', 'false'], ['. ./lib; false'], ['. ./later', 'true', 'arm', 'false']]) {
    const { run } = await start(t, shell, { files });
    let reply;
    for (const command of commands) reply = await run(command);
    done(reply, 'trapped', 1);
    done(await run('echo next'), 'next');
  }
}, ['bash', 'zsh']);

test('a far shell follows its directory', SSH, async (t) => {
  const server = await startServer(t);
  await server.run(await startSshd(t, { HOME: tempDir(t) }));
  await followsItsDirectory(server, tempDir(t));
});

test('a locale in another encoding becomes one in UTF-8', async (t) => {
  const { run, call } = await startServer(t, { env: { LANG: 'de_DE.ISO-8859-1', LC_ALL: 'de_DE@euro' } });
  done(await run('locale charmap'), 'UTF-8');
  assert.equal((await call('execute_command', { command: 'locale charmap' })).output, 'UTF-8');
});

forEachShell('a locale in another encoding from a start-up file gives way', async (t, shell) => {
  const rc = 'export LANG=de_DE.ISO-8859-1 LC_ALL=de_DE@euro LC_COLLATE=C\n';
  const { run } = await start(t, shell, { dotfiles: { ...SETTLED_HOME, '.bashrc': rc, '.zshrc': rc, '.config/fish/config.fish': rc } });
  done(await run('locale charmap; echo $LC_COLLATE'), 'UTF-8\nC');
}, ['bash', 'zsh', 'fish']);

forEachShell('a typed line follows a directory that was made again', async (t, shell) => {
  const { run, send, cwd } = await start(t, shell, { files: { 'dist/old': '' } });
  await run('cd dist');
  fs.rmSync(path.join(cwd, 'dist'), { recursive: true });
  fs.mkdirSync(path.join(cwd, 'dist'));
  inState(await send('touch new'), 'idle', '');
  assert.deepEqual(fs.readdirSync(path.join(cwd, 'dist')), ['new']);
}, UNIX);

test('a one-shot command is wide, and asks no package question', needs('python3'), async (t) => {
  const { call } = await startServer(t);
  const command = `python3 -c 'import shutil; print(shutil.get_terminal_size().columns)'; echo $DEBIAN_FRONTEND`;
  assert.equal((await call('execute_command', { command })).output, '400\nnoninteractive');
});

test('the model is told of a shell that is not bash', needs('zsh'), async (t) => {
  const { client, run } = await startServer(t, { env: { SHELL: find('zsh') }, dotfiles: SETTLED_HOME });
  assert.match(client.getInstructions(), /The shell is zsh in the session default, and bash elsewhere/);
  assert.match((await run('shopt -s extglob')).footer, /this shell is zsh/);
  assert.doesNotMatch((await run('false')).footer, /zsh/);
});

test('a condition outlasts the command that starts a job', async (t) => {
  const { run } = await startServer(t);
  const heard = await run('(sleep 0.2; echo ready) &', { until: '^ready' });
  assert.equal(heard.meta.matched, true, heard.text);
  assert.match(heard.output, /^ready/m);
  const serve = `node -e 'setTimeout(() => require("net").createServer().listen(0, "127.0.0.1"), 200)' &`;
  assert.match((await run(serve, { listening: true })).footer, /matched.*listening on/);
  assert.equal((await run('echo over', { until: 'never' })).meta.matched, false);
});

test('a timeout that looks like milliseconds is remarked on once', async (t) => {
  const { send } = await startServer(t);
  assert.match((await send('true', { timeout: 2000 })).footer, /timeout is in seconds/);
  assert.doesNotMatch((await send('true', { timeout: 2000 })).footer, /seconds/);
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

// `terminal-mcp doctor`, on a healthy machine and on broken ones.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { isRunning, node } from '../support/library.mjs';
import { needs } from '../support/programs.mjs';
import { bin, defer, isolatedEnv, tempDir, until } from '../support/server.mjs';

const linux = { skip: process.platform !== 'linux' && 'is about Linux' };

/** Runs it in the home folder. `lines` has the verdict and finding for each subject. */
async function doctor(t, { args = [], dotfiles, env = isolatedEnv(t, dotfiles) } = {}) {
  const { stdout, stderr, code } = await node(t, [bin, 'doctor', ...args], { cwd: env.HOME, env });
  const found = stdout.matchAll(/^(ok|warn|FAIL) +(\S+(?: \S+)?) {2,}(.*(?:\n {8}.*)*)/gm);
  const lines = Object.fromEntries([...found].map(([, verdict, subject, finding]) => [subject, `${verdict}: ${finding}`]));
  return { lines, code, env, printed: stdout + stderr };
}

test('on a healthy machine all works, and nothing is left behind', { ...linux, ...needs('zsh', 'bwrap', 'tmux') }, async (t) => {
  const env = isolatedEnv(t, { '.zshrc': 'touch ~/zsh-ran' });
  const tmux = (...args) => execFileSync('tmux', args, { env });
  tmux('-f', '/dev/null', 'new-session', '-d', 'cat');
  defer(t, () => tmux('kill-server'));

  const { lines, code, printed } = await doctor(t, { env });
  assert.equal(code, 0, printed);
  for (const shell of ['bash', 'zsh', 'sh']) assert.match(lines[`shell ${shell}`], /^ok: \S+ runs commands/);
  assert.ok(fs.existsSync(path.join(env.HOME, 'zsh-ran')));
  assert.match(lines.sandbox, /^ok: a shell runs in it, but it is off/);
  assert.match(lines['waiting programs'], /^ok: the kernel shows/);
  assert.match(lines['runtime folder'], /^ok/);
  assert.match(lines['recording folder'], /^ok: .*recordings will be made/);
  assert.match(lines.tmux, /^ok: 1 pane/);
  assert.match(lines.clients, /setup --client/);
  assert.deepEqual(fs.readdirSync(env.XDG_RUNTIME_DIR).filter((name) => /^(terminal-mcp|\.tmp)/.test(name)), []);
  assert.equal(fs.existsSync(path.join(env.HOME, '.local/state/terminal-mcp')), false);
});

test('start-up files that end the shell are a failure, which --no-rc mends', async (t) => {
  const dotfiles = { '.bashrc': 'echo no robots; exit 1', '.bash_profile': '. ~/.bashrc' };
  const { lines, code } = await doctor(t, { dotfiles });
  assert.match(lines['shell bash'], /^FAIL: .*start-up files.*--no-rc[^]*no robots/);
  assert.equal(code, 1);
  assert.equal((await doctor(t, { dotfiles, args: ['--no-rc'] })).code, 0);
});

test('what does not stop commands is only a warning, with its fix', needs('zsh'), async (t) => {
  const { lines, code, printed } = await doctor(t, {
    args: ['--record-dir', 'file/casts'],
    dotfiles: {
      file: '',
      '.bashrc': 'read -p "Update now? " answer',
      '.bash_profile': '. ~/.bashrc',
      '.zshrc': 'exit',
      '.claude.json': '{ broken',
    },
  });
  assert.match(lines['shell bash'], /^warn: [^]*Update now\?/);
  assert.match(lines['shell zsh'], /^warn: .*--no-rc/);
  assert.match(lines['recording folder'], /^warn: .*file\/casts.*--record-dir/);
  assert.match(lines['client claude-code'], /^warn: .*\.claude\.json/);
  assert.equal(code, 0, printed);
});

test('a runtime folder that others can open is a failure', async (t) => {
  const env = isolatedEnv(t);
  const folder = path.join(env.XDG_RUNTIME_DIR, 'terminal-mcp');
  fs.mkdirSync(folder);
  fs.chmodSync(folder, 0o755);
  const { lines, code } = await doctor(t, { env });
  assert.match(lines['runtime folder'], /^FAIL: .*XDG_RUNTIME_DIR/);
  assert.deepEqual([code, lines['shell bash']], [1, undefined]);
});

test('a deleted directory is named, and no shell is blamed for it', (t) => {
  const script = 'mkdir gone && cd gone && rmdir ../gone && exec "$@"';
  const { stdout, status } = spawnSync('bash', ['-c', script, '-', process.execPath, bin, 'doctor'], {
    cwd: tempDir(t),
    env: isolatedEnv(t),
    encoding: 'utf8',
  });
  assert.match(stdout, /^FAIL +directory +\S+\/gone is gone/m);
  assert.doesNotMatch(stdout, /^FAIL +shell/m);
  assert.equal(status, 1);
});

test('a shell that is missing, or is none, is a failure', async (t) => {
  const missing = await doctor(t, { args: ['--shell', 'no-such-shell'] });
  assert.match(missing.lines.settings, /^FAIL: --shell.*no-such-shell/);
  const none = await doctor(t, { args: ['--shell', 'true'] });
  assert.match(none.lines['shell true'], /^FAIL: .*does not run commands.*--shell/);
  assert.deepEqual([missing.code, none.code], [1, 1]);
});

test('a sandbox is a failure only when it is asked for', { ...linux, ...needs('bwrap') }, async (t) => {
  const cwd = tempDir(t, { 'bad.json': '{"network": {"mode": "some"}}' });
  const bad = await doctor(t, { args: ['--cwd', cwd, '--sandbox-config', path.join(cwd, 'bad.json')] });
  assert.match(bad.lines.settings, /^FAIL: .*bad\.json, line 1/);
  const good = await doctor(t, { args: ['--cwd', cwd, '--sandbox'] });
  assert.match(good.lines.sandbox, /^ok/);
  assert.match(good.lines['external terminals'], /^ok: off/);
  // The default policy cannot be tried with nowhere to put its folder.
  const unasked = await doctor(t, { env: { ...isolatedEnv(t), TMPDIR: path.join(cwd, 'missing') } });
  assert.match(unasked.lines.sandbox, /^warn: .*TMPDIR/);
  assert.deepEqual([bad.code, good.code, unasked.code], [1, 0, 0]);
});

test('Ctrl+C ends it, and the shell that it is waiting for', async (t) => {
  const env = isolatedEnv(t, { '.bashrc': 'echo $$ > ~/new; mv ~/new ~/pid; sleep 600', '.bash_profile': '. ~/.bashrc' });
  const child = spawn(process.execPath, [bin, 'doctor'], { env, stdio: 'ignore' });
  const file = path.join(env.HOME, 'pid');
  await until(() => fs.existsSync(file));
  child.kill('SIGINT');
  assert.equal((await once(child, 'exit'))[0], 130);
  assert.equal(isRunning(Number(fs.readFileSync(file, 'utf8'))), false);
});

test('a client that starts this copy by its name on PATH is set up', async (t) => {
  const env = isolatedEnv(t, { '.claude.json': JSON.stringify({ mcpServers: { 'terminal-mcp': { command: 'terminal-mcp' } } }) });
  const folder = tempDir(t);
  fs.symlinkSync(bin, path.join(folder, 'terminal-mcp'));
  const { lines } = await doctor(t, { env: { ...env, PATH: folder + path.delimiter + env.PATH } });
  assert.match(lines['client claude-code'], /^ok: set up in/);
});

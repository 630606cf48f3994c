// Creating, choosing, reading and closing sessions, and the flags that shape them.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { isAlive } from '../support/processes.mjs';
import { bin, isolatedEnv, startServer, tempDir, until } from '../support/server.mjs';

const ids = async ({ json }) => (await json('list_sessions')).sessions.map((it) => it.session_id);

test('the active session takes the calls that name none', async (t) => {
  const { run, call, json, cwd } = await startServer(t, { args: ['--cols=90', '--rows', '20'] });
  await run('where=default');
  const pid = Number((await run('where=other; echo $$', { session_id: 'other' })).output);
  assert.equal((await run('echo $where')).output, 'default');
  await call('set_active_session', { session_id: 'other' });
  assert.equal((await run('echo $where')).output, 'other');

  const { last_activity, tty_device, ...row } = (await json('list_sessions')).sessions[1];
  assert.ok(Math.abs(last_activity - Date.now() / 1000) < 60);
  assert.equal((await run('tty')).output, tty_device);
  const place = { cwd, host: null, foreground: 'bash', pid, cols: 90, rows: 20, window_id: null, tab_id: null };
  assert.deepEqual(row, { session_id: 'other', kind: 'pty', name: row.name, state: 'idle', exit_code: 0, is_active: true, kept: false, ...place });

  await call('session_manager', { action: 'close' });
  assert.equal((await run('echo $where')).output, 'default');
});

test('create runs a program, which can be resized, signalled and read after its end', async (t) => {
  const { call, send, run } = await startServer(t);
  const manage = (action, args) => call('session_manager', { action, session_id: 'p', ...args });
  const command = 'trap "stty size" WINCH; while read -p "$WORD? " line; do echo "<$line>"; done';
  await manage('create', { command, env: { WORD: 'Say' }, cols: 50, rows: 10 });
  assert.equal((await call('wait_for', { session_id: 'p' })).meta.state, 'needs_input');
  assert.equal((await send('hi', { session_id: 'p' })).output, '<hi>\nSay?');
  assert.match((await manage('create')).text, /already a session/);
  await manage('resize', { cols: 70 });
  await send('', { session_id: 'p' });
  assert.match((await call('getContent', { session_id: 'p' })).output, /10 70/);
  assert.match((await manage('signal', { signal: 'WHAT' })).text, /Unknown signal/);
  await manage('signal', { signal: 'sigterm' });
  const { meta } = await call('wait_for', { session_id: 'p', text: 'never' });
  assert.deepEqual([meta.state, meta.exit_code], ['ended', 143]);
  assert.match((await call('getContent', { session_id: 'p' })).output, /<hi>/);
  assert.match((await send('more', { session_id: 'p' })).text, /has ended with exit code 143/);
  assert.equal((await run('stty size', { session_id: 'p' })).output, '10 70');
});

test('any input to an ended default starts a fresh shell', async (t) => {
  const { run, send } = await startServer(t);
  await run('exit');
  const typed = await send('echo back');
  assert.equal(typed.output, 'back');
  assert.match(typed.footer, /fresh shell/);
});

test('close ends all that the session started', async (t) => {
  const { run, call } = await startServer(t);
  const stubborn = `sh -c 'trap "" TERM HUP; echo pid $$; exec sleep 100'`;
  await run(`(setsid ${stubborn} &); (env -i ${stubborn} &); sh -c 'echo pid $$; kill -STOP $$' & echo pid $$`);
  const pids = await until(async () => {
    const printed = (await call('read_output', { from_line: 1 })).output.match(/(?<=pid )\d+/g);
    return printed?.length === 4 && printed;
  });
  assert.deepEqual(pids.map(isAlive), [true, true, true, true]);
  assert.equal((await call('session_manager', { action: 'close', session_id: 'default' })).text, '[default: closed]');
  assert.deepEqual(pids.map(isAlive), [false, false, false, false]);
});

test('a command that was queued does not bring a closed session back', async (t) => {
  const server = await startServer(t);
  const queued = [server.run('echo begun; sleep 100'), server.run('touch ran')];
  await server.call('wait_for', { text: 'begun' });
  await server.call('session_manager', { action: 'close' });
  assert.equal((await Promise.all(queued))[1].isError, true);
  assert.deepEqual([await ids(server), fs.readdirSync(server.cwd)], [[], []]);
});

test('screen and history are read by lines and by pages', async (t) => {
  const { run, call, json } = await startServer(t, { args: ['--rows', '10'], dotfiles: { '.bashrc': 'PS1="> "' } });
  const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => from + n).join('\n');
  await run('seq 30');
  assert.equal((await call('getContent')).output, `> seq 30\n${numbers(1, 30)}\n>`);
  assert.equal((await call('getContent', { visibleOnly: true })).output, `${numbers(22, 30)}\n>`);
  assert.equal((await call('scroll_back')).output, numbers(12, 21));
  assert.equal((await call('get_screen', { lines: 3 })).output, '29\n30\n>');
  const shot = await json('takeScreenshot');
  assert.deepEqual([shot.cursor, shot.dimensions, shot.state], [{ x: 2, y: 9 }, { cols: 120, rows: 10 }, 'idle']);

  await run('echo elsewhere', { session_id: 'other' });
  assert.equal((await call('get_screen')).meta.session_id, 'other');
  assert.equal((await call('get_screen', { mode: 'recent-output' })).meta.session_id, 'other');
  assert.equal((await call('get_screen', { mode: 'manual' })).meta.session_id, 'default');
});

test("the older servers' tools still answer", async (t) => {
  const server = await startServer(t);
  const { sessionId, cols } = await server.json('createSession', { shell: 'bash', cols: 60, rows: 12 });
  assert.equal(cols, 60);
  await server.call('type', { sessionId, text: 'echo $((6 * 7))\n', timeout: 30 });
  assert.deepEqual((await server.json('listSessions')).sessions.map((it) => it.sessionId), [sessionId]);
  assert.match((await server.json('get_all_terminal_info', { lines: 2 })).sessions[0].content, /^42\n.*$/);
  await server.call('destroySession', { sessionId });
  assert.deepEqual(await ids(server), []);
});

test('at --max-sessions an ended session gives way, and a live one does not', async (t) => {
  const server = await startServer(t, { args: ['--max-sessions', '2'] });
  const replies = await Promise.all(['a', 'b', 'c'].map((session_id) => server.run('true', { session_id })));
  assert.match(replies.find((reply) => reply.isError).text, /--max-sessions/);
  const [first, second] = await ids(server);
  await server.run('exit', { session_id: first });
  await server.run('true', { session_id: 'd', shell: 'no-such-shell' });
  assert.deepEqual(await ids(server), [first, second]);
  await server.run('true', { session_id: 'd' });
  assert.deepEqual(await ids(server), [second, 'd']);
});

test('--session-idle-timeout closes only a session that is at its prompt', async (t) => {
  const server = await startServer(t, { args: ['--session-idle-timeout', '1'] });
  await server.run('read', { session_id: 'asking' });
  await server.run('sleep 100 &', { session_id: 'job' });
  await server.run('true', { session_id: 'idle' });
  await until(async () => !(await ids(server)).includes('idle'));
  assert.deepEqual(await ids(server), ['asking', 'job']);
});

test('the environment and the rc files', async (t) => {
  const dotfiles = { '.bashrc': 'alias hi="echo from rc"; export PAGER=less' };
  const env = { TERMINAL_MCP_TOKEN: 'secret', DISPLAY: ':9', TERM: 'dumb' };
  const server = await startServer(t, { dotfiles, env });
  const seen = await server.run('hi; echo $TERM $TERMINAL_MCP $DISPLAY $PAGER "[$TERMINAL_MCP_TOKEN]"; locale charmap');
  assert.equal(seen.output, 'from rc\nxterm-256color 1 :9 cat []\nUTF-8');
  await server.run('exit');
  assert.deepEqual(fs.readdirSync(server.env.HOME), ['.bashrc']);
  assert.equal((await (await startServer(t, { dotfiles, args: ['--no-rc'] })).run('hi')).meta.exit_code, 127);
});

test("a server started in / works in the client's root, and runs nothing elsewhere once that is deleted", async (t) => {
  const parent = tempDir(t, { 'my project/file': '' });
  const root = path.join(parent, 'my project');
  const client = new Client({ name: 'test', version: '0' }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
  const { run, call } = await startServer(t, { cwd: '/', client });
  assert.equal((await run('pwd')).output, root);
  assert.match((await run('rm -r "$PWD"')).footer, /directory has been deleted/);
  await call('sendKey', { key: 'Ctrl+D', timeout: 30 });
  await until(async () => (await call('read_output')).meta.state === 'ended');
  const starts = [['persistent_shell'], ['persistent_shell', { session_id: 'new' }], ['execute_command'], ['session_manager', { action: 'create' }]];
  for (const [tool, args] of starts) {
    const refusal = await call(tool, { command: 'touch made', ...args });
    assert.ok(refusal.isError, refusal.text);
    assert.match(refusal.text, /my project (was deleted|does not exist).* cwd/);
  }
  assert.deepEqual(fs.readdirSync(parent), []);
  assert.equal((await run('pwd', { cwd: parent })).output, parent);
  assert.equal((await call('execute_command', { command: 'pwd', cwd: parent })).output, parent);
});

test('a flag beats its variable, and a bad one exits 2 by name', async (t) => {
  const { run } = await startServer(t, { args: ['--timeout=0.1', '--no-update-notifier'], env: { MCP_COMMAND_TIMEOUT: '100', MCP_SHELL: '' } });
  assert.equal((await run('sleep 50')).meta.timed_out, true);

  const cli = (args, env) => spawnSync(process.execPath, [bin, ...args], { encoding: 'utf8', input: '', env: { ...isolatedEnv(t), ...env } });
  for (const args of [['--nope'], ['--cols', '1001'], ['--timeout', 'soon'], ['--tools', 'a,b'], ['--cwd', '/no/such'], ['--shell', 'nosuch'], ['--record=maybe']]) {
    const { status, stdout, stderr } = cli(args);
    assert.deepEqual([status, stdout], [2, '']);
    assert.ok(stderr.includes(args[0].split('=')[0]), stderr);
  }
  assert.match(cli(['--help']).stdout, /--readonly/);
  assert.equal(cli(['--version']).stdout, `terminal-mcp ${JSON.parse(fs.readFileSync(path.join(bin, '../../package.json'))).version}\n`);
});

test('a session that could not start again stays the active one', async (t) => {
  const { call, run } = await startServer(t);
  await run('exit', { session_id: 'build' });
  await call('set_active_session', { session_id: 'build' });
  for (const mistake of [{ cwd: '/no/such/folder' }, { shell: 'no-such-shell' }]) {
    assert.equal((await run('true', mistake)).meta.error_code, 'NOT_FOUND');
  }
  assert.equal((await run('true')).meta.session_id, 'build');
});

test('a flag that would have no effect is never ignored in silence', (t) => {
  const cli = (...args) => spawnSync(process.execPath, [bin, ...args], { encoding: 'utf8', input: '', env: isolatedEnv(t) });
  for (const [code, flag, ...args] of [
    [2, '--sandbox', 'setup', '--client', 'codex', '--dry-run'],
    [2, '--tools=core', 'share'],
    [2, '--idle-time-limit=1', 'play', 'a.cast'],
    [125, '--socket=s', 'run', 'true'],
  ]) {
    for (const { status, stdout, stderr } of [cli(flag, ...args), cli(...args, flag)]) {
      assert.deepEqual([status, stdout], [code, '']);
      assert.ok(stderr.includes(`\`${args[0]}\` does not take ${flag.split('=')[0]}.`), stderr);
    }
  }
  assert.deepEqual(cli('ls', '-h').stdout.match(/(?<=^ +(-h, )?)--[a-z-]+/gm).sort(), ['--config', '--debug', '--help', '--json', '--log-level', '--no-update-notifier', '--socket']);
  const server = cli('--port=1');
  assert.deepEqual([server.status, server.stderr], [0, 'terminal-mcp: warning: ignoring --port without --http.\n']);
});

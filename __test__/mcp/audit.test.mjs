// --audit-log: a line a call, and no password in any.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { connect, request, sessionless, startHttp } from '../support/http.mjs';
import { startServer } from '../support/server.mjs';

const args = ['--audit-log', 'audit'];
const read = (cwd) => fs.readFileSync(path.join(cwd, 'audit'), 'utf8');
/** The lines of calls, without those for a command's start and end. */
const lines = (cwd) =>
  read(cwd).trimEnd().split('\n').map(JSON.parse).filter(({ outcome }) => !['started', 'finished'].includes(outcome?.state));

test('each call is one line, with its input and outcome and none of its output', async (t) => {
  const { cwd, call, run } = await startServer(t, { args });
  const command = 'echo out$((1 + 1))put\n(exit 3)';
  await run(command, { session_id: 'build' });
  await call('getContent', { session_id: 'missing' });
  await call('no_such_tool');

  const [ran, missing, unknown, ...rest] = lines(cwd);
  assert.deepEqual(Object.keys(ran), ['time', 'client', 'tool', 'session', 'input', 'outcome']);
  assert.equal(new Date(ran.time).toISOString(), ran.time);
  assert.match(ran.client, /^test#\d+$/);
  assert.deepEqual([ran.tool, ran.session, ran.input.command], ['persistent_shell', 'build', command]);
  assert.deepEqual([ran.outcome.state, ran.outcome.exit_code, ran.outcome.is_error], ['idle', 3, false]);
  assert.deepEqual([missing.session, missing.outcome.error_code], ['missing', 'NOT_FOUND']);
  assert.deepEqual([unknown.tool, unknown.outcome.is_error, rest], ['no_such_tool', true, []]);
  assert.doesNotMatch(read(cwd), /out2put/);
  assert.equal(fs.statSync(path.join(cwd, 'audit')).mode & 0o777, 0o600);
});

test('an existing log is added to', async (t) => {
  const { cwd, call } = await startServer(t, { args, files: { audit: '{"tool":"earlier"}\n' } });
  await call('list_sessions');
  assert.deepEqual(lines(cwd).map((line) => line.tool), ['earlier', 'list_sessions']);
});

test('nothing that is meant for a password prompt is logged, however it is sent', async (t) => {
  const { cwd, call, run, send, type, press } = await startServer(t, { args });
  const asked = await run('read -rsp "Password: " word; read -rp "${#word} letters. Name: " name');
  assert.equal(asked.meta.state, 'needs_password');
  assert.ok((await run('qzqz')).isError);
  assert.ok((await send('qzqz', { session_id: 'misspelt' })).isError);
  assert.ok((await call('send_input', { text: 'qzqz', typo: 1 })).isError);
  await type('qzqz');
  await press('q z');
  await send('qzqz', { execute: false, timeout: 0 });
  assert.match((await send('qzqz')).output, /14 letters/);
  await send('Ada');

  assert.doesNotMatch(read(cwd), /q ?z/);
  assert.deepEqual(lines(cwd).slice(-2).map((line) => line.input.text), ['[hidden]', 'Ada']);

  await run('read -s -n 6 -p "Password: " word');
  await send('qzqzqz');
  assert.doesNotMatch(read(cwd), /qz/);
});

test('over HTTP, clients of one name can be told apart', async (t) => {
  const { url, cwd } = await startHttp(t, { args });
  const [a, b] = [await connect(t, url), await connect(t, url)];
  for (const client of [a, b, a]) await client.call('list_sessions');
  await request(url, sessionless('tools/call', { name: 'list_sessions' }));
  const [first, second, third, fourth] = lines(cwd).map((line) => line.client);
  assert.equal(first, third);
  assert.notEqual(first, second);
  assert.match(fourth, /^modern#/);
});

test('a password on stdin is left out, and other stdin is kept', async (t) => {
  const { cwd, call } = await startServer(t, { args });
  for (const stdin of ['Tr0ub4dor&3\n', 'deploy:qZ7vLx29mK\n', 'uptime\n', 'echo step 2\n']) {
    assert.equal((await call('execute_command', { command: 'wc -c', stdin })).output, String(stdin.length));
  }
  assert.deepEqual(lines(cwd).map((line) => line.input.stdin), ['[hidden]', '[hidden]', 'uptime\n', 'echo step 2\n']);
});

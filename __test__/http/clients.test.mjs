// Many clients on one server: what each has to itself, and what happens when one leaves or stalls.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { serve } from '../../npm/index.mjs';
import * as web from '../support/http.mjs';
import { isAlive } from '../support/processes.mjs';
import { defer, isolatedEnv, until } from '../support/server.mjs';

const { bareSession, connect, finish, message, rawSocket, request, startHttp, toolCall } = web;

/** A command that says when it has begun, and goes on when it is told to. */
function gate(cwd, name = 'gate') {
  const file = (suffix) => path.join(cwd, `${name}.${suffix}`);
  return {
    command: `echo $$ > ${name}.pid; until [ -e ${name}.open ]; do sleep 0.02; done`,
    begun: () => until(() => fs.existsSync(file('pid')) && Number(fs.readFileSync(file('pid'), 'utf8'))),
    open: () => fs.writeFileSync(file('open'), ''),
  };
}

test('each client has its own active session and read position', async (t) => {
  const { url } = await startHttp(t);
  const [a, b] = [await connect(t, url), await connect(t, url)];
  await a.run('echo for-both', { session_id: 'work' });
  await a.call('set_active_session', { session_id: 'work' });
  assert.equal((await a.call('read_output')).meta.session_id, 'work');
  assert.equal((await b.run('true')).meta.session_id, 'default');
  assert.doesNotMatch((await a.call('read_output')).text, /for-both/);
  assert.match((await b.call('read_output', { session_id: 'work' })).text, /for-both/);
});

test('a terminal outlives the MCP session that started it', async (t) => {
  const { url } = await startHttp(t);
  const first = await connect(t, url);
  await first.run('x=kept', { session_id: 'work' });
  await first.transport.terminateSession();
  assert.equal((await (await connect(t, url)).run('echo $x', { session_id: 'work' })).output, 'kept');
});

test('a dropped connection stops the wait but not the command, whose output stays unread', async (t) => {
  const { url, cwd } = await startHttp(t, { args: ['--audit-log', 'audit'] });
  const session = await bareSession(url);
  const ways = {
    json: (params, signal) => session.post(message('tools/call', params), { signal }),
    events: async (params, signal) => {
      const headers = { ...session.headers, accept: 'text/event-stream' };
      return request(url, { body: message('tools/call', params), headers, signal });
    },
    sessionless: (params, signal) => request(url, { ...web.sessionless('tools/call', params), signal }),
  };
  for (const [way, post] of Object.entries(ways)) {
    const [held, hangUp] = [gate(cwd, way), new AbortController()];
    const args = { command: `echo early; ${held.command}; echo late`, session_id: way, timeout: 600 };
    const dropped = post({ name: 'persistent_shell', arguments: args }, hangUp.signal);
    await held.begun();
    hangUp.abort();
    await assert.rejects(dropped);
    await until(() => new RegExp(`"session":"${way}".*ABORTED`).test(fs.readFileSync(path.join(cwd, 'audit'))));
    held.open();
    assert.match((await post({ name: 'wait_for', arguments: { session_id: way } })).text, /early\\nlate\\n.*exit 0/);
  }
});

test('execute_command outlives a dropped connection, and dies when cancelled or deleted', async (t) => {
  const { url, cwd } = await startHttp(t);
  const session = await bareSession(url);
  const start = async (name, id) => {
    const held = gate(cwd, name);
    const response = await session.stream(toolCall('execute_command', { command: `${held.command}; echo ran` }, id));
    return { ...held, response, pid: await held.begun() };
  };

  const dropped = await start('dropped', 1);
  dropped.response.destroy();
  const cancelled = await start('cancelled', 'two');
  await session.post({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 'two' } });
  assert.equal((await finish(cancelled.response)).text, '');
  await until(() => !isAlive(cancelled.pid));

  dropped.open();
  await until(async () => (await session.call('read_output', { session_id: 'exec-1' })).output === 'ran');

  const deleted = await start('deleted', 3);
  assert.equal((await request(url, { method: 'DELETE', headers: session.headers })).status, 200);
  await finish(deleted.response);
  await until(() => !isAlive(deleted.pid));
});

test('overlapping calls run in the order they came, and may share an id', async (t) => {
  const { url, cwd } = await startHttp(t);
  const [session, held] = [await bareSession(url), gate(cwd)];
  const responses = [await session.stream(toolCall('persistent_shell', { command: held.command }))];
  for (let n = 1; n <= 20; n++) {
    responses.push(await session.stream(toolCall('persistent_shell', { command: `echo ${n}:$((++turn))` })));
  }
  held.open();
  const answers = await Promise.all(responses.map(finish));
  for (let n = 1; n <= 20; n++) assert.match(answers[n].text, new RegExp(`"id":1,.*"${n}:${n}\\\\n`));
});

test('a call whose connection drops while it is queued is not run', async (t) => {
  const { url, cwd } = await startHttp(t, { args: ['--audit-log', 'audit'] });
  const [session, held] = [await bareSession(url), gate(cwd)];
  const first = await session.stream(toolCall('persistent_shell', { command: held.command }));
  (await session.stream(toolCall('persistent_shell', { command: 'ran=yes' }))).destroy();
  await until(() => fs.readFileSync(path.join(cwd, 'audit'), 'utf8').includes('ABORTED'));
  held.open();
  await finish(first);
  assert.equal((await session.call('persistent_shell', { command: 'echo ${ran:-no}' })).output, 'no');
});

test('50 clients at once get their own answers', async (t) => {
  const { url } = await startHttp(t, { args: ['--no-rc', '--timeout', '100'] });
  const work = async (_, n) => {
    const { call, run } = await connect(t, url);
    await run(`me=${n}`, { session_id: `s${n}` });
    await call('set_active_session', { session_id: `s${n}` });
    for (const round of [1, 2, 3]) assert.equal((await run(`echo $me.${round}`)).output, `${n}.${round}`);
  };
  await Promise.all(Array.from({ length: 50 }, work));
});

/** The server's sockets that a process still has a descriptor for. */
function heldSockets(url) {
  const rows = fs.readFileSync('/proc/net/tcp', 'utf8').trim().split('\n').slice(1);
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter((fields) => parseInt(fields[1].slice(-4), 16) === Number(new URL(url).port) && fields[9] !== '0')
    .map((fields) => ({ unsent: parseInt(fields[4], 16) }));
}

/** A client whose sockets are full of replies that it does not read. */
async function stall(t, url) {
  const session = await bareSession(url);
  const command = "yes $(printf '%0999d' 0) | head -n 900";
  const { meta } = await session.call('execute_command', { command });
  const body = JSON.stringify(toolCall('read_output', { session_id: meta.session_id, from_line: 1, max_chars: 1e6 }));
  const head = ['POST /mcp HTTP/1.1', 'Host: localhost', 'Content-Type: application/json'];
  head.push(`Mcp-Session-Id: ${session.headers['mcp-session-id']}`, `Content-Length: ${body.length}`);
  await rawSocket(t, url, `${head.join('\r\n')}\r\n\r\n${body}`.repeat(30));
  await session.post(message('resources/subscribe', { uri: 'terminal://session/default' }));
  const standing = await session.stream();
  defer(t, () => standing.on('error', () => {}).destroy());
  await until(() => heldSockets(url).some(({ unsent }) => unsent > 65_535), 'a full socket');
  return session;
}

test('a client that stops reading holds up nobody, itself included', async (t) => {
  const { url } = await startHttp(t);
  const stalled = await stall(t, url);
  assert.equal((await (await connect(t, url)).run('seq 20000')).meta.total_lines, 20000);
  assert.equal((await stalled.call('persistent_shell', { command: 'echo too' })).output, 'too');
});

test('abandoned MCP sessions give way to new ones, and leave no descriptor', async (t) => {
  const { url, child } = await startHttp(t);
  const [abandoned, listening] = [await bareSession(url), await bareSession(url)];
  const stream = await listening.stream();
  const descriptors = () => fs.readdirSync(`/proc/${child.pid}/fd`).length;
  const [before, agent] = [descriptors(), new http.Agent({ keepAlive: true })];
  for (let n = 0; n < 1024; n++) assert.equal((await request(url, { body: web.hello, agent })).status, 200);
  assert.equal((await abandoned.post(message('ping'))).status, 404);
  assert.equal((await listening.post(message('ping'))).status, 200);
  agent.destroy();
  stream.destroy();
  await until(() => descriptors() < before);
});

test('SIGTERM finishes recordings, ends sessions and exits 0, whatever clients are doing', async (t) => {
  const { url, cwd, stop } = await startHttp(t, { args: ['--audit-log', 'audit'] });
  const session = await stall(t, url);
  await rawSocket(t, url, 'POST /mcp HTTP/1.1\r\nHost: loc');
  const head = 'POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9';
  await rawSocket(t, url, `${head}\r\n\r\n{`);

  const recording = JSON.parse((await session.call('startRecording', { outputDir: cwd })).text);
  await session.call('persistent_shell', { command: 'echo on-$((1 + 1))-tape' });
  const [shell, once] = [gate(cwd, 'shell'), gate(cwd, 'once')];
  const calls = [
    session.post(toolCall('persistent_shell', { command: shell.command, timeout: 600 })),
    request(url, web.sessionless('tools/call', { name: 'execute_command', arguments: { command: once.command } })),
  ];
  const pids = [await shell.begun(), await once.begun()];

  assert.equal(await stop(), 0);
  for (const { json } of await Promise.all(calls)) assert.match(JSON.stringify(json), /stopping|cancelled/);
  await until(() => !pids.some(isAlive));
  const events = fs.readFileSync(recording.path, 'utf8').trimEnd().split('\n').map(JSON.parse);
  assert.match(events.map((event) => event[2]).join(''), /on-2-tape/);
  assert.ok(fs.readFileSync(path.join(cwd, 'audit'), 'utf8').match(/ABORTED/g).length >= 2);
});

test('a server that the library closes leaves no socket open, whatever clients are doing', async (t) => {
  const { HOME: cwd, XDG_RUNTIME_DIR } = isolatedEnv(t);
  Object.assign(process.env, { XDG_RUNTIME_DIR });
  for (let round = 0; round < 3; round++) {
    const server = await serve({ http: true, port: 0, rc: false, headless: true, external: 'off', cwd });
    defer(t, server.close);
    await stall(t, server.url);
    await rawSocket(t, server.url, 'POST /mcp HTTP/1.1\r\nHost: loc');
    await until(() => heldSockets(server.url).length >= 4);
    await server.close();
    assert.deepEqual(heldSockets(server.url), []);
  }
});

// Waiting for a line, a port or the first of several sessions, and hearing of the others.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { tally } from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { machine } from '../support/person.mjs';
import { startServer, until } from '../support/server.mjs';
import { done, inState, refused } from '../support/shells.mjs';

const SERVER = 'python3 -u -m http.server --bind 127.0.0.1 0';
const LINUX = { skip: process.platform !== 'linux' };

test('until returns at a line, and at the end without one', async (t) => {
  const { run, press } = await startServer(t);
  const ready = inState(await run('echo starting; echo ready on 80; sleep 600', { until: 'ready on \\d+' }), 'running');
  assert.deepEqual([ready.meta.matched, ready.meta.timed_out], [true, false]);
  await press('Ctrl+C');
  assert.equal(done(await run(': ready; false', { until: 'ready' }), '', 1).meta.matched, false);
  assert.equal(inState(await run('read -p "Name? "', { until: 'ready' }), 'needs_input').meta.matched, false);
  await press('Enter');
  const counted = tally(t);
  refused(await run(counted.command, { until: '(' }), /unclosed/);
  assert.deepEqual(counted.runs(), []);
});

test('listening returns with the port, and not for one that was open before', LINUX, async (t) => {
  const { run, call } = await startServer(t);
  done(await run(`${SERVER} >/dev/null 2>&1 &`));
  const [first] = (await call('wait_for', { listening: true })).meta.ports;
  const second = inState(await run(SERVER, { listening: true }), 'running');
  assert.deepEqual([second.meta.matched, second.meta.ports.length], [true, 2]);
  const port = second.meta.ports.find((it) => it !== first);
  assert.ok(second.footer.includes(`127.0.0.1:${port}`), second.footer);
  assert.equal((await fetch(`http://127.0.0.1:${port}/`)).status, 200);
  assert.equal(done(await run('true', { listening: true, session_id: 'b' })).meta.matched, false);
});

test('a server, a deadlock and a busy loop are told apart', LINUX, async (t) => {
  const { run, call } = await startServer(t);
  for (const [session_id, command, fact] of [
    ['server', SERVER, /listening on 127\.0\.0\.1:\d+/],
    ['stuck', `python3 -c 'import threading; l = threading.Lock(); l.acquire(); l.acquire()'`, /no CPU and no output for [\d.]+s/],
    ['forks', 'while :; do /bin/true; done', /busy, \d+% of a CPU/],
  ]) {
    await run(command, { session_id, timeout: 0.1 });
    await until(async () => fact.test((await call('wait_for', { session_id, timeout: 0.6 })).footer), session_id);
  }
});

test('new skips what was shown, and an old match says that it is old', async (t) => {
  const [{ run, call }, change] = [await startServer(t), gate(t)];
  await run(`echo run 1 done; ${change.command}; echo run 2 done; sleep 600`, { until: 'done' });
  const old = await call('wait_for', { text: 'done' });
  assert.deepEqual([old.meta.matched, /already seen/.test(old.footer)], [true, true]);
  assert.equal((await call('wait_for', { text: 'done', new: true, timeout: 0.2 })).meta.matched, false);
  const next = call('wait_for', { text: 'done', new: true });
  await change.open();
  assert.deepEqual([(await next).output, /already seen/.test((await next).footer)], ['run 2 done', false]);
});

/** Starts jobs that each wait at a gate. */
async function jobs(t, commands) {
  const here = machine(t);
  const server = await here.server();
  const gates = {};
  for (const [session_id, command] of Object.entries(commands)) {
    gates[session_id] = gate(t);
    inState(await server.run(`${gates[session_id].command}; ${command}`, { session_id, timeout: 0.05 }), 'running');
  }
  /** Lets a job go on, and waits for its state without the client being told. */
  async function reach(id, state) {
    await gates[id].open();
    await until(async () => (await here.ls()).find((row) => row.session_id === id).state === state);
  }
  return { ...server, gates, reach };
}

test('an old match is called old beside new output, and an unseen one is preferred', async (t) => {
  const [{ run, call, json }, first, second] = [await startServer(t), gate(t), gate(t)];
  await run(`echo ready; ${first.command}; echo other; ${second.command}; echo ready again; sleep 600`, { until: 'ready' });
  for (const [pause, line, isOld] of [
    [first, 'other', true],
    [second, 'ready again', false],
  ]) {
    await pause.open();
    await until(async () => (await json('takeScreenshot')).content.endsWith(`\n${line}`));
    const { output, footer } = await call('wait_for', { text: 'ready' });
    assert.deepEqual([output, /already seen/.test(footer)], [isOld ? `[… the match, at line 1: …]\nready\n[…]\n${line}` : line, isOld]);
  }
});

for (const sessions of [['a', 'b', 'c'], ['*']]) {
  test(`wait_for ${sessions} returns once for each event, with only that session's output`, async (t) => {
    const { call, send, gates, reach } = await jobs(t, { a: 'echo A', b: 'echo B; false', c: 'read -p "Go? "' });
    const next = (args) => call('wait_for', { sessions, ...args });
    const waiting = next();
    await gates.b.open();
    assert.equal(done(await waiting, 'B', 1).meta.session_id, 'b');
    const timedOut = await next({ timeout: 0.1 });
    assert.deepEqual([timedOut.meta.timed_out, timedOut.meta.session_id], [true, 'a']);
    assert.match(timedOut.footer, /also still running: c/);
    await gates.c.open();
    assert.equal(inState(await next(), 'needs_input', 'Go?').meta.session_id, 'c');
    await reach('a', 'idle');
    assert.equal(done(await next(), 'A').meta.session_id, 'a');
    assert.equal(inState(await next(), 'needs_input').meta.session_id, 'c');
    await send('y', { session_id: 'c' });
    assert.equal((await next()).meta.timed_out, false);
    refused(await call('wait_for', { sessions: ['a', 'nope'] }), /no session "nope"/);
  });
}

test('with a pattern, a wait on several also returns for a question', async (t) => {
  const { call, gates } = await jobs(t, { a: 'echo ready; sleep 600', b: 'read -p "Go? "' });
  const next = () => call('wait_for', { sessions: ['a', 'b'], text: 'ready' });
  await gates.a.open();
  assert.deepEqual(Object.entries((await next()).meta).filter(([key]) => /^(session_id|matched)$/.test(key)), [
    ['session_id', 'a'],
    ['matched', true],
  ]);
  await gates.b.open();
  assert.equal(inState(await next(), 'needs_input').meta.session_id, 'b');
});

test('news of an end or a question comes once, and leaves the output unread', async (t) => {
  const { run, call, reach } = await jobs(t, { build: 'echo broken; false', deploy: 'read -p "Sure? "' });
  assert.equal((await run('true')).meta.news, undefined);
  await reach('build', 'idle');
  await call('list_sessions');
  const first = await run('echo hi');
  assert.match(first.text, /^hi\n\[default: exit 0, [\d.]+s; meanwhile build exited 1\]$/);
  assert.deepEqual(first.meta.news, [{ session_id: 'build', state: 'idle', exit_code: 1 }]);
  await reach('deploy', 'needs_input');
  const second = await until(async () => (await run('true')).meta.news);
  assert.deepEqual(second, [{ session_id: 'deploy', state: 'needs_input', exit_code: null }]);
  assert.equal((await run('true')).meta.news, undefined);
  assert.equal((await call('wait_for', { sessions: ['build', 'deploy'] })).output, 'Sure?');
  assert.equal((await call('read_output', { session_id: 'build' })).output, 'broken');
});

test('an end that a reply has shown is no news', async (t) => {
  const { run, call, gates } = await jobs(t, { build: 'true' });
  await gates.build.open();
  done(await call('wait_for', { session_id: 'build' }));
  assert.equal((await run('true')).meta.news, undefined);
});

test('the tools give the real default timeout, and the instructions stay short', async (t) => {
  const { client } = await startServer(t, { args: ['--timeout', '90'], client: new Client({ name: 'a', version: '0' }) });
  const { tools } = await client.listTools();
  assert.match(tools.find((it) => it.name === 'persistent_shell').inputSchema.properties.timeout.description, /0: 90$/);
  assert.ok(client.getInstructions().split(/\s+/).length < 160);
});

test("no call outlasts a known client's limit, and a one-shot command is not killed for it", async (t) => {
  const server = await startServer(t, { client: new Client({ name: 'Cline', version: '0' }) });
  const [first, second] = [gate(t), gate(t)];
  await server.run(first.command, { timeout: 0.05 });
  const [bare, long, oneShot] = await Promise.all([
    server.call('wait_for'),
    server.run('sleep 600', { session_id: 'b', timeout: 600 }),
    server.call('execute_command', { command: `${second.command}; echo end`, timeout: 600 }),
  ]);
  for (const reply of [bare, long, oneShot]) assert.match(inState(reply, 'running').footer, /still running after 5[5-9]s/);
  const { session_id } = oneShot.meta;
  const runMore = async () => {
    const replies = [];
    for (let n = 0; n < 10; n++) replies.push(await server.call('execute_command', { command: 'seq 5000' }));
    return replies.map((reply) => reply.footer).join();
  };
  await runMore();
  inState(await server.call('wait_for', { session_id, timeout: 0.05 }), 'running');
  await second.open();
  await until(async () => (await runMore()).includes(`meanwhile ${session_id} exited 0`));
  await runMore();
  const ended = await server.call('wait_for', { session_id });
  assert.deepEqual([ended.output, ended.meta.exit_code], ['end', 0]);
});

test('a failure is told even if its pipeline exits 0, or the next command is in the same session', async (t) => {
  const { run, reach } = await jobs(t, { piped: '(exit 3) | cat', plain: '(exit 5)' });
  await reach('piped', 'idle');
  assert.match((await run('true')).footer, /meanwhile piped exited 0, but its stage 1 exited 3/);
  await reach('plain', 'idle');
  assert.match((await run('true', { session_id: 'plain' })).footer, /command 1 had exited 5/);
  assert.doesNotMatch((await run('true', { session_id: 'plain' })).footer, /had exited/);
});

test('a stopped job does not end the wait for what an orphan prints', async (t) => {
  const { run, call, press } = await startServer(t);
  await run(`sh -c 'sleep 600 &'`);
  await run('head -n 1');
  await press('Ctrl+Z');
  assert.equal((await call('wait_for', { regex: 'never', timeout: 0.3 })).meta.timed_out, true);
});

test('one-shot commands count among the sessions of a wait', async (t) => {
  const { call, run } = await startServer(t);
  const [first, second] = [gate(t), gate(t)];
  await call('execute_command', { command: 'true' });
  const running = call('execute_command', { command: `${first.command}; echo ready; ${second.command}; exit 3` });
  await until(async () => (await call('read_output', { session_id: 'exec-2' })).meta.state === 'running');
  assert.match((await run('true', { session_id: 'exec-2' })).text, /one-shot command, which can only be read/);

  const matching = call('wait_for', { sessions: ['*'], regex: '^ready$' });
  await first.open();
  const { meta } = await matching;
  assert.deepEqual([meta.session_id, meta.matched, meta.state], ['exec-2', true, 'running']);
  assert.ok((await call('wait_for', { session_id: 'exec-2', text: 'ready', new: true, timeout: 0.2 })).meta.timed_out);
  assert.ok((await call('wait_for', { session_id: 'exec-2', quiet: 0.05 })).meta.matched);

  const ending = call('wait_for', { sessions: ['exec-1', 'exec-2'] });
  await call('list_sessions');
  await second.open();
  const ended = await ending;
  assert.deepEqual([ended.meta.session_id, ended.output, ended.meta.exit_code], ['exec-2', 'ready', 3]);
  await running;
});

test('closing a one-shot command kills it', async (t) => {
  const { call } = await startServer(t);
  const running = call('execute_command', { command: 'sleep 600', timeout: 600 });
  await until(async () => (await call('read_output', { session_id: 'exec-1' })).meta.state === 'running');
  await call('session_manager', { action: 'close', session_id: 'exec-1' });
  assert.ok((await running).meta.exit_code > 128);
});

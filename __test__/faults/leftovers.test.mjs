// No process outlives its session or its server, however it hides and however the server ends.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'node:test';
import { childrenOf, isAlive, rawServer } from '../support/processes.mjs';
import { needs, suite } from '../support/programs.mjs';
import { linux, onLinux } from '../support/sandbox.mjs';
import { bin, until } from '../support/server.mjs';
import { asOrdinaryUser, startWrapped } from '../support/wrapped.mjs';

/** Each leaves the session, loses its parent, and drops or hides its environment. */
const DAEMONS = `
  eval "$(ssh-agent)" >/dev/null; echo pid $SSH_AGENT_PID
  env -i setsid -f sh -c 'trap "" TERM HUP; echo pid $$; exec sleep 100 >/dev/null 2>&1' | cat
  setsid -f perl -e '$0 = "x" x 100000; print "pid $$\\n"; close STDOUT; close STDERR; sleep 100' | cat
  nohup sleep 100 >/dev/null 2>&1 & echo pid $!`;

async function startDaemons(server, tool, args) {
  const { text } = await server.call(tool, { command: DAEMONS, timeout: 60, ...args });
  const pids = text.match(/(?<=pid )\d+/g);
  assert.deepEqual(pids.map(isAlive), [true, true, true, true], text);
  return pids;
}

suite('daemons', linux ? needs('ssh-agent', 'perl', 'setsid', 'setpriv') : onLinux, (test) => {
  test('end with their own session, and with no other', async (t) => {
    const server = await startWrapped(t, asOrdinaryUser(t));
    const closed = await startDaemons(server, 'persistent_shell', { session_id: 'a' });
    const kept = await startDaemons(server, 'persistent_shell', { session_id: 'b' });
    await server.run('exit', { session_id: 'a' });
    await server.call('session_manager', { action: 'close', session_id: 'a' });
    assert.deepEqual([closed.filter(isAlive), kept.filter(isAlive)], [[], kept]);
  });

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    test(`end with their own server on ${signal}, and with no other`, async (t) => {
      const user = asOrdinaryUser(t);
      const [server, other] = [await startWrapped(t, user), await startWrapped(t, user)];
      const pids = [...(await startDaemons(server, 'persistent_shell')), ...(await startDaemons(server, 'execute_command'))];
      const kept = await startDaemons(other, 'persistent_shell');
      process.kill(server.pid, signal);
      await until(() => !pids.some(isAlive));
      assert.deepEqual(kept.filter(isAlive), kept);
    });
  }
});

test('with the last descriptor gone, close still ends each shell and the server recovers', onLinux, async (t) => {
  const server = await startWrapped(t, { command: () => ['sh', '-c', 'ulimit -n 80; exec "$@"', 'sh', process.execPath, bin] });
  const shells = [];
  for (let reply; !(reply = await server.run('echo $$', { session_id: `s${shells.length}` })).isError; ) shells.push(reply.output);
  // Each of these spills to a file, until there is no descriptor for one.
  for (const index of shells.keys()) await server.run('seq 30000', { session_id: `s${index}` });
  const open = new Set(fs.readdirSync(`/proc/${server.pid}/fd`).map(Number));
  let lowestFree = 0;
  while (open.has(lowestFree)) lowestFree++;
  execFileSync('prlimit', ['--pid', String(server.pid), `--nofile=${lowestFree}:`]);
  for (const index of shells.keys()) await server.call('session_manager', { action: 'close', session_id: `s${index}` });
  assert.ok(shells.length > 3);
  assert.deepEqual(shells.filter(isAlive), []);
  assert.equal((await server.run('echo room')).output, 'room');
});

test('a call that is cancelled as it creates a session leaves no unlisted shell', async (t) => {
  const { child, next } = await rawServer(t);
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const callTool = async (id, name, args) => {
    send({ id, method: 'tools/call', params: { name, arguments: args } });
    for (;;) {
      const reply = await next();
      if (reply.id === id) return reply;
    }
  };
  for (let round = 0; round < 120; round++) {
    const [id, session_id] = [`create-${round}`, `s${round}`];
    const [name, args] = round % 2 ? ['session_manager', { action: 'create' }] : ['persistent_shell', { command: 'true' }];
    send({ id, method: 'tools/call', params: { name, arguments: { ...args, session_id } } });
    // The delay is the thing that is varied, not a wait for a condition.
    if (round % 7 > 0) await sleep(round % 7);
    send({ method: 'notifications/cancelled', params: { requestId: id } });
    await callTool(`close-${round}`, 'session_manager', { action: 'close', session_id });
  }
  assert.doesNotMatch((await callTool('list', 'list_sessions', {})).result.content[0].text, /\bs\d+/);
  await until(() => childrenOf(child.pid).length === 0);
});

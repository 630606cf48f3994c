// Calls that overlap: none is held up by another's work, and each keeps to its own timeout.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { gate } from '../support/gate.mjs';
import { onLinux } from '../support/sandbox.mjs';
import { startServer, until } from '../support/server.mjs';
import { done, inState } from '../support/shells.mjs';

// A Unicode word boundary in text that is not ASCII leaves the regex crate only its slowest engine.
// Searching all of this takes minutes, so a test ends its searches by cancelling them.
const LARGE_OUTPUT = `${'é '.repeat(500)}\n`.repeat(10_000);
const SLOW_PATTERN = String.raw`\b[é ]{1,900}\b[^é \n]`;

/** The processor time that a process has used, in ticks. */
function ticks(pid) {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return Number(fields[11]) + Number(fields[12]);
}

/** A server with a large output in the session `large`. */
async function startLarge(t) {
  const server = await startServer(t, { files: { large: LARGE_OUTPUT } });
  done(await server.run('cat large', { session_id: 'large', timeout: 100 }));
  const cancel = new AbortController();
  const answered = [];
  /** Starts a slow search, and waits until the server is at work on it. */
  async function search() {
    const before = ticks(server.pid);
    const note = () => answered.push('search');
    server.call('read_output', { session_id: 'large', search: SLOW_PATTERN }, { signal: cancel.signal }).then(note, note);
    await until(() => ticks(server.pid) > before + 20, 'the server searches');
  }
  return { ...server, search, answered, cancel: () => cancel.abort() };
}

test('other calls are answered before two slow searches are', onLinux, async (t) => {
  const { client, run, press, json, search, answered, cancel } = await startLarge(t);
  done(await run('true'));
  inState(await run('sleep 100', { session_id: 'busy', timeout: 0.05 }), 'running');
  await search();
  await search();
  await client.ping();
  done(await run('echo hi'), 'hi');
  done(await press('Ctrl+C', { session_id: 'busy' }), undefined, 130);
  assert.equal((await json('list_sessions')).sessions.length, 3);
  assert.deepEqual(answered, []);
  cancel();
});

test('list_sessions, and the session that is searched, answer before the search does', onLinux, async (t) => {
  const { client, run, call, search, answered, cancel } = await startLarge(t);
  await search();
  const [listed, echoed] = await Promise.all([call('list_sessions'), run('echo hi'), client.ping()]);
  assert.match(listed.text, /large/);
  done(echoed, 'hi');
  assert.match((await call('takeScreenshot', { session_id: 'large' })).text, /é é/);
  assert.deepEqual(answered, []);
  cancel();
});

test('cancelling stops a search', onLinux, async (t) => {
  const { pid, run, search, answered, cancel } = await startLarge(t);
  await search();
  assert.deepEqual(answered, []);
  cancel();
  const samples = [];
  await until(() => samples.push(ticks(pid)) > 30 && samples.at(-1) === samples.at(-30), 'the server stops working');
  done(await run('echo hi', { session_id: 'large' }), 'hi');
});

/** A server whose `after(seconds)` is a call that returns at that timeout, to order other replies against. */
async function startWithClock(t) {
  const server = await startServer(t);
  done(await server.run('true'));
  inState(await server.run('sleep 100', { session_id: 'clock', timeout: 0.05 }), 'running');
  const after = (timeout) => server.call('wait_for', { session_id: 'clock', text: 'never', timeout });
  return { ...server, after };
}

/** Queues `command` for three seconds. Gives its reply, and the longest that it can have run. */
async function runQueued(t, { run, after }, command, timeout) {
  const ahead = gate(t);
  const [first, second] = [run(ahead.command, { timeout }), run(command, { timeout })];
  await after(3);
  const released = performance.now();
  await ahead.open();
  done(await first);
  const reply = await second;
  return { reply, atMost: (performance.now() - released) / 1000 };
}

function assertDuration(reply, atMost) {
  const seconds = Number(reply.footer.match(/([\d.]+)s\b/)[1]);
  const rounding = 0.5;
  assert.ok(seconds <= atMost + rounding, `it ran for at most ${atMost} s: ${reply.footer}`);
}

test('time in the queue counts towards the timeout', async (t) => {
  const server = await startWithClock(t);
  const queued = runQueued(t, server, 'sleep 100', 5);
  // Were the timeout to begin when the command does, it would end at 8 s.
  const first = await Promise.race([queued.then(() => 'the call'), server.after(7).then(() => 'the clock')]);
  const { reply, atMost } = await queued;
  assert.equal(first, 'the call');
  assert.deepEqual([reply.meta.state, reply.meta.timed_out], ['running', true]);
  assertDuration(reply, atMost);
});

test('time in the queue is no part of how long a command ran', async (t) => {
  const { reply, atMost } = await runQueued(t, await startWithClock(t), 'echo second', 60);
  done(reply, 'second');
  assertDuration(reply, atMost);
});

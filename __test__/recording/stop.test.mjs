// When a recording stops, and whether its file is kept.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { readCast } from '../support/casts.mjs';
import { startServer, tempDir, until } from '../support/server.mjs';

const casts = (dir) => fs.readdirSync(dir).map((name) => readCast(path.join(dir, name)));

async function stop(server, { recordingId, path: file }) {
  const { stopReason, saved } = await server.json('stopRecording', { recordingId });
  assert.equal(fs.existsSync(file), saved);
  return { stopReason, saved };
}

test('explicit: nothing is added afterwards, and asking again gives the same answer', async (t) => {
  const server = await startServer(t);
  const { recordingId, path: file } = await server.json('startRecording');
  const summary = await server.json('stopRecording', { recordingId });
  await server.run('exit');
  assert.deepEqual(await server.json('stopRecording', { recordingId }), summary);
  assert.equal(fs.statSync(file).size, summary.bytesWritten);
  assert.ok((await server.call('stopRecording', { recordingId: 'rec-0' })).isError);
});

test('session_exit: it still answers once the session is restarted or closed', async (t) => {
  const server = await startServer(t);
  await server.run('true', { session_id: 'closed' });
  const all = [await server.json('startRecording'), await server.json('startRecording', { session_id: 'closed' })];
  await server.run('echo last; exit');
  await server.run('echo afresh');
  await server.call('session_manager', { action: 'close', session_id: 'closed' });
  for (const started of all) assert.deepEqual(await stop(server, started), { stopReason: 'session_exit', saved: true });
  assert.match(readCast(all[0].path).output, /last\r\n/);
});

// An on-failure recording shows that it has stopped by removing its file.
test('max_duration stops it although output keeps coming', async (t) => {
  const server = await startServer(t);
  await server.run('while :; do echo tick; sleep 0.05; done', { timeout: 0.1 });
  const started = await server.json('startRecording', { mode: 'on-failure', maxDuration: 0.3 });
  await until(() => !fs.existsSync(started.path));
  assert.deepEqual(await stop(server, started), { stopReason: 'max_duration', saved: false });
});

test('inactivity stops it with no call being made', async (t) => {
  const server = await startServer(t);
  const started = await server.json('startRecording', { mode: 'on-failure', inactivityTimeout: 0.2 });
  await until(() => !fs.existsSync(started.path));
  assert.deepEqual(await stop(server, started), { stopReason: 'inactivity', saved: false });
});

for (const [how, end] of Object.entries({
  'the client leaves': (server) => server.client.close(),
  SIGTERM: (server) => new Promise((resolve) => ((server.client.onclose = resolve), process.kill(server.pid))),
})) {
  test(`server_shutdown (${how}): hanging up on the shell is no failure`, async (t) => {
    const server = await startServer(t);
    const kept = await server.json('startRecording');
    const dropped = await server.json('startRecording', { mode: 'on-failure' });
    await server.run('echo fine');
    await end(server);
    assert.deepEqual(readCast(kept.path).data('m'), ['echo fine']);
    assert.ok(!fs.existsSync(dropped.path));
  });
}

test('on-failure keeps the file only if a command failed while it ran', async (t) => {
  const server = await startServer(t);
  for (const [commands, saved] of [[['false', 'true'], true], [['true'], false]]) {
    await server.run('false');
    const started = await server.json('startRecording', { mode: 'on-failure' });
    for (const command of commands) await server.run(command);
    assert.deepEqual(await stop(server, started), { stopReason: 'explicit', saved });
  }
});

test('--record on-failure keeps only the sessions that exit non-zero', async (t) => {
  const dir = tempDir(t);
  const server = await startServer(t, { args: ['--record', 'on-failure'], env: { TERMINAL_MCP_RECORD_DIR: dir } });
  await server.run('false', { session_id: 'good' });
  await server.run('exit 0', { session_id: 'good' });
  await server.run('true', { session_id: 'closed' });
  await server.call('session_manager', { action: 'close', session_id: 'closed' });
  await server.run('exit 3', { session_id: 'bad' });
  assert.deepEqual(casts(dir).map((cast) => cast.data('m')), [['exit 3']]);
});

test('--record takes every session from its start, and its flags are the defaults of startRecording', async (t) => {
  const dir = tempDir(t);
  const limits = ['--idle-time-limit', '0.5', '--max-duration', '0', '--inactivity-timeout', '90'];
  const server = await startServer(t, { args: ['--record', '--record-dir', dir, ...limits] });
  await server.call('session_manager', { action: 'create', session_id: 'brief', command: 'echo at once' });
  await server.call('wait_for', { session_id: 'brief' });
  assert.deepEqual(casts(dir).map(({ header, output }) => [header.idle_time_limit, /at once/.test(output)]), [[0.5, true]]);
  const started = await server.json('startRecording');
  assert.deepEqual([path.dirname(started.path), started.maxDuration, started.inactivityTimeout], [dir, 0, 90]);
});

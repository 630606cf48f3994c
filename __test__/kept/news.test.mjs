// The end of a job is told, whatever became of the call, the server or the host.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { gate } from '../support/gate.mjs';
import { begin, connect, startHttp, toolCall } from '../support/http.mjs';
import { gave, project } from '../support/kept.mjs';
import { bin, tempDir, until } from '../support/server.mjs';
import { done } from '../support/shells.mjs';

const JOB = { session_id: 'job' };
const CLIENTS = {
  stdio: (t) => project(t).server(),
  'stdio, kept': (t) => project(t).server(['--keep']),
  HTTP: async (t) => connect(t, (await startHttp(t)).url),
};

const untilIdle = ({ json }) =>
  until(async () => (await json('list_sessions')).sessions.find((row) => row.session_id === 'job').state === 'idle');

/** Makes a call, and then cancels it as a client does whose cancellation crossed the reply. */
async function crossed({ client, call }, ...args) {
  const { transport } = client;
  const send = transport.send.bind(transport);
  let requestId;
  transport.send = (message, options) => ((requestId ??= message.id), send(message, options));
  const reply = await call(...args);
  await client.notification({ method: 'notifications/cancelled', params: { requestId } });
  await client.ping();
  return reply;
}

for (const [name, start] of Object.entries(CLIENTS)) {
  test(`${name}: a cancelled call uses up no news or output, and its command's end is told`, async (t) => {
    const [server, pause, cancel] = [await start(t), gate(t), new AbortController()];
    const running = server.call('persistent_shell', { command: `${pause.command}; echo late; (exit 3)`, ...JOB }, { signal: cancel.signal });
    await pause.reached();
    cancel.abort();
    await assert.rejects(running);
    await pause.open();
    await untilIdle(server);
    assert.match((await crossed(server, 'persistent_shell', { command: 'true' })).footer, /meanwhile job exited 3/);
    assert.match((await server.run('true')).footer, /meanwhile job exited 3/);
    assert.doesNotMatch((await server.run('true')).footer, /meanwhile/);
    assert.match((await crossed(server, 'read_output', JOB)).output, /^late$/m);
    assert.match((await server.call('read_output', JOB)).output, /^late$/m);
    assert.match((await server.call('read_output', JOB)).footer, /nothing new/);
  });
}

test('news is not spent on a one-shot command whose HTTP client has hung up', async (t) => {
  const { url } = await startHttp(t);
  const [server, job, pause, hangUp] = [await connect(t, url), gate(t), gate(t), new AbortController()];
  await server.run(`${job.command}; false`, { timeout: 0.05, ...JOB });
  const headers = { 'mcp-session-id': server.transport.sessionId, accept: 'application/json, text/event-stream' };
  const body = toolCall('execute_command', { command: pause.command }, 'raw');
  begin(url, { headers, body, signal: hangUp.signal }).then((response) => response.on('error', () => {}), () => {});
  await pause.reached();
  hangUp.abort();
  await job.open();
  await untilIdle(server);
  await pause.open();
  await until(async () => /meanwhile job exited 1/.test((await server.run('true')).footer));
});

test('a job that fails between two servers is news to the second', async (t) => {
  const [here, pause] = [project(t), gate(t)];
  const first = await here.server(['--keep']);
  // The server ends before it has answered.
  first.run(`${pause.command}; (exit 3)`, JOB).catch(() => {});
  await pause.reached();
  await here.kill(first.pid);
  await pause.open();
  await here.untilState('job', 'idle');
  const second = await here.server();
  // A host that is slow to answer has its news in a later reply.
  await until(async () => /meanwhile job exited 3/.test((await second.run('true')).footer));
  assert.doesNotMatch((await (await here.server()).run('true')).footer, /meanwhile/);
});

test('the end of a command whose run was killed is told', async (t) => {
  const [here, pause] = [project(t), gate(t)];
  const { pid } = spawn(process.execPath, [bin, 'run', '-s', 'job', `${pause.command}; (exit 3)`], { cwd: here.cwd, env: here.env });
  await pause.reached();
  await here.kill(pid);
  await pause.open();
  await here.untilState('job', 'idle');
  const unseen = here.events('--unseen');
  await until(() => unseen.includes('job idle 3'));
  gave(await here.cli('wait', '--sessions', '*'), 3);
});

test('events tells of a job that expires, and wait does not take it for a success', async (t) => {
  const here = project(t);
  const unseen = here.events('--unseen');
  await here.cli('run', 'sleep 600', '--timeout', '0.05', '--keep-for', '1');
  await until(() => unseen.length > 0);
  for (const args of [[], [], ['--sessions', '*']]) gave(await here.cli('wait', ...args), 125, /was lost/);
  assert.deepEqual(unseen, ['default ended ']);
  gave(await here.cli('close'), 0);
  gave(await here.cli('run', 'true'), 0);
});

test('deleting the runtime folder makes no second host or event, and hides no loss', async (t) => {
  const here = project(t);
  const [server, events] = [await here.server(['--keep']), here.events()];
  await here.cli('run', 'x=1');
  await until(async () => (await here.cli('run', '-s', 'first', 'true')) && events.includes('first idle 0'));
  await here.cli('close', '-s', 'first');
  await here.cli('run', '(exit 2)');
  const [host] = here.hosts();
  fs.rmSync(here.runtime, { recursive: true });
  done(await server.run('echo $x; (exit 3)'), '1', 3);
  assert.deepEqual(here.hosts(), [host]);
  await until(() => events.includes('default idle 3'));
  await here.kill(host);
  await until(() => events.includes('default ended '));
  assert.deepEqual(events.filter((line) => /default (idle [23]|ended)/.test(line)), ['default idle 2', 'default idle 3', 'default ended ']);
  gave(await here.cli('run', 'true'), 125, /was lost/);
});

test("stored output outlives the first client's TMPDIR", async (t) => {
  const [here, TMPDIR] = [project(t), tempDir(t)];
  await (await here.server(['--keep'], { env: { TMPDIR } })).run('true');
  fs.rmSync(TMPDIR, { recursive: true });
  await here.cli('run', '-s', 'large', 'seq 1000000');
  gave(await here.cli('read', '-s', 'large', '--from-line', '500000', '--lines', '1'), 0, /^500000\n/);
});

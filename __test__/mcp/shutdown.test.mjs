// However the server ends, it leaves no process, zombie or file.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { childrenOf, isAlive, rawServer } from '../support/processes.mjs';
import { startServer, until } from '../support/server.mjs';

const pidsIn = (text) => text.match(/(?<=pid )\d+/g);

for (const how of ['stdin', 'SIGTERM', 'SIGINT', 'SIGHUP']) {
  test(`a clean end on ${how}`, async (t) => {
    const { child, exited, env, call, post } = await rawServer(t);
    const jobs = `(trap '' TERM HUP; setsid sleep 100 & echo pid $!); echo pid $$; seq 100000 >&2`;
    const pids = [
      ...pidsIn(await call('persistent_shell', { command: jobs })),
      ...pidsIn(await call('execute_command', { command: 'sleep 100 & echo pid $!' })),
    ];
    post('tools/call', { name: 'persistent_shell', arguments: { command: 'sleep 100', timeout: 100 } });
    post('tools/call', { name: 'execute_command', arguments: { command: 'sleep 100', timeout: 100 } });
    await until(() => childrenOf(child.pid).length === 2);
    if (how === 'stdin') child.stdin.end();
    else child.kill(how);
    assert.deepEqual(await exited, [0, null]);
    assert.deepEqual(pids.map(isAlive), [false, false, false]);
    assert.deepEqual(fs.readdirSync(env.XDG_RUNTIME_DIR), []);
  });
}

test('after SIGKILL the shells still die, and the next server tidies up', async (t) => {
  const { child, env, call } = await rawServer(t);
  const pids = pidsIn(await call('persistent_shell', { command: `sleep 100 & echo pid $! pid $$; sh -c 'echo pid $$; read x'` }));
  assert.equal(pids.length, 3);
  child.kill('SIGKILL');
  await until(() => !pids.some(isAlive));
  const next = await startServer(t, { env });
  await next.run('true');
  await next.client.close();
  await until(() => fs.readdirSync(env.XDG_RUNTIME_DIR).length === 0);
});

test('ended sessions and commands leave no zombie', async (t) => {
  const { run, call, pid } = await startServer(t);
  await run('exit', { session_id: 'a' });
  await run('true', { session_id: 'b' });
  await call('session_manager', { action: 'close', session_id: 'b' });
  await call('execute_command', { command: 'true' });
  assert.deepEqual(childrenOf(pid), []);
});

test('a call that the end of the server cuts short says so, if it is answered', async (t) => {
  const { run } = await startServer(t);
  const reply = await run('kill $PPID; sleep 100').catch((error) => ({ text: error.message }));
  assert.match(reply.text, /server was told to stop.*may have run|Connection closed/);
});

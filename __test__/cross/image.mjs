// `node image.mjs ENGINE...`: the image `terminal-mcp`, run by that podman or docker command.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { freePort } from '../../bench/lib/port.mjs';
import { bareSession, bearer, hello, request } from '../support/http.mjs';
import { attempt, connect, succeed } from '../support/install.mjs';
import { defer, until } from '../support/server.mjs';
import { done, inState } from '../support/shells.mjs';

const [engine, ...flags] = process.argv.slice(2);
const command = async (...args) => (await succeed(engine, [...flags, ...args])).trim();

test('it serves HTTP with a token, as an ordinary user, and stops cleanly', async (t) => {
  const port = await freePort();
  const id = await command('run', '--detach', '--publish', `127.0.0.1:${port}:8080`, 'terminal-mcp');
  defer(t, () => command('rm', '--force', id));
  const log = await until(async () => {
    const { stdout, stderr } = await attempt(engine, [...flags, 'logs', id]);
    return /listening on/.test(stdout + stderr) && stdout + stderr;
  });
  const url = `http://127.0.0.1:${port}/mcp`;
  assert.equal((await request(url, { body: hello })).status, 401);

  const { call } = await bareSession(url, bearer(log.match(/^token: (.*)/m)[1]));
  const run = (command) => call('persistent_shell', { command });
  done(await run('id -u; pwd; touch file; (exit 3)'), '1000\n/work', 3);
  inState(await run('read -p "Name? " name; echo "Hello, $name"'), 'needs_input');
  done(await call('send_input', { text: 'Ada', timeout: 30 }), /Hello, Ada/);
  await command('healthcheck', 'run', id);

  await command('stop', id);
  assert.equal(await command('inspect', '--format', '{{.State.ExitCode}}', id), '0');
});

test('it serves stdio', async (t) => {
  const args = [...flags, 'run', '--rm', '--interactive', '--network=none', '--no-healthcheck', 'terminal-mcp', '--headless'];
  done(await (await connect(t, { command: engine, args, env: process.env })).run('git --version'), /^git version/);
});

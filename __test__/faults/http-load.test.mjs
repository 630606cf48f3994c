// Clients that stall give way to those that do not. `npm run soak` measures the memory.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { announced, bareSession, bearer, daemon, rawSocket, startHttp, toolCall } from '../support/http.mjs';
import { onLinux } from '../support/sandbox.mjs';
import { bin, isolatedEnv, tempDir, until } from '../support/server.mjs';

function head(headers, length) {
  const all = { host: 'localhost', 'content-type': 'application/json', 'content-length': length, ...headers };
  return `POST /mcp HTTP/1.1\r\n${Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`;
}

test('silent connections do not keep a real client out', onLinux, async (t) => {
  const env = { ...isolatedEnv(t), TERMINAL_MCP_TOKEN: 'secret' };
  const args = ['-c', 'ulimit -n 80; exec "$@"', 'sh', process.execPath, bin, '--http', '--port', '0'];
  const url = await announced(daemon(t, 'sh', args, { cwd: tempDir(t), env }).log);
  const silent = [];
  for (let n = 0; n < 150; n++) silent.push((await rawSocket(t, url, '')).resume());
  const session = await bareSession(url, bearer('secret'));
  assert.equal((await session.call('persistent_shell', { command: 'echo in' })).output, 'in');
  // The newest is still open, so the client did not have to wait for them to time out.
  assert.ok(silent[0].destroyed && !silent.at(-1).destroyed);
});

test('a stalled body gives way to one that needs its room', async (t) => {
  const { url } = await startHttp(t);
  const session = await bareSession(url);
  const stalled = [];
  for (let n = 0; n < 2; n++) stalled.push(await rawSocket(t, url, head(session.headers, 16e6) + ' '.repeat(15e6)));
  const refused = Promise.any(stalled.map((socket) => once(socket, 'data')));
  const { output } = await session.call('execute_command', { command: 'wc -c', stdin: 'x'.repeat(8e6) });
  assert.equal(output.trim(), '8000000');
  assert.match(String(await refused), /^HTTP\/1.1 408/);
});

test('clients that never read give way, and those that read get whole replies', async (t) => {
  const { url } = await startHttp(t);
  const session = await bareSession(url);
  await session.call('persistent_shell', { command: `seq -f '%0100.0f' 79000`, timeout: 100 });
  const args = { from_line: 1, lines: 79_000, max_chars: 8e6 };
  const body = JSON.stringify(toolCall('read_output', args));
  const deaf = [];
  for (let n = 0; n < 4; n++) deaf.push((await rawSocket(t, url, head(session.headers, body.length) + body)).pause());
  await until(() => deaf.every((socket) => socket.read(1) ?? socket.destroyed));
  for (const reply of await Promise.all([1, 2, 3].map(() => session.call('read_output', args)))) {
    assert.equal(reply.output.length, 79_000 * 101 - 1);
  }
  await Promise.any(deaf.map((socket) => once(socket.resume(), 'close')));
});

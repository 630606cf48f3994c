// A sandboxed server on HTTP, whose port its own sessions can see.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { test } from 'node:test';
import { needs } from '../support/programs.mjs';
import { enforced } from '../support/sandbox.mjs';
import { bin, defer, isolatedEnv, startServer, tempDir, until } from '../support/server.mjs';

test('our own port is of no use from inside', { ...enforced, ...needs('curl') }, async (t) => {
  const env = { ...isolatedEnv(t), TERMINAL_MCP_TOKEN: 'the-token-of-this-test' };
  const server = spawn(process.execPath, [bin, '--http', '--port', '0', '--sandbox'], { cwd: tempDir(t), env });
  defer(t, () => new Promise((resolve) => server.on('close', resolve).kill()));
  let log = '';
  server.stderr.on('data', (chunk) => (log += chunk));
  const [, url] = await until(() => log.match(/listening on (\S+)\n/));

  const headers = { 'content-type': 'application/json', authorization: `Bearer ${env.TERMINAL_MCP_TOKEN}` };
  const post = (method, params) => fetch(url, { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }) });
  headers['mcp-session-id'] = (await post('initialize', { protocolVersion: '2024-11-05' })).headers.get('mcp-session-id');
  const command = `curl -so /dev/null -w '%{http_code}\\n' -H 'content-type: application/json' -d {} ${url}; env; cat /proc/*/environ`;
  const { result } = await (await post('tools/call', { name: 'execute_command', arguments: { command } })).json();
  assert.match(result.content[0].text, /^401\n/);
  assert.ok(!result.content[0].text.includes(env.TERMINAL_MCP_TOKEN));
});

test('accepting the dialog starts the server', enforced, async (t) => {
  const terminal = await startServer(t);
  await terminal.run(`node '${bin}' --http --port 0 --sandbox`);
  await terminal.send('', { timeout: 0 });
  assert.equal((await terminal.call('wait_for', { text: 'listening on', timeout: 60 })).meta.matched, true);
});

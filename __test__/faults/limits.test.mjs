// Input that multiplies, or that a reply would repeat, is refused or bounded. `npm run soak` times the same.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { spawn } from 'node:child_process';
import readline from 'node:readline';
import { test } from 'node:test';
import { rawServer } from '../support/processes.mjs';
import { bin, defer, isolatedEnv, startServer, tempDir, until } from '../support/server.mjs';

const HUGE = 'x'.repeat(1 << 20);
/** Just under the limit on an argument. */
const LONG = 'x'.repeat(30_000);
/** These are a program's input, which the terminal may well echo. */
const FREE_TEXT = ['command', 'text', 'stdin'];
const VALID = { command: 'true', text: 'a', key: 'a', recordingId: 'a', session_id: 'default', local: 'a', remote: 'b' };

test('no argument of any tool is repeated whole, and none ends the server', async (t) => {
  const { client, call, run } = await startServer(t);
  await run('true');
  for (const { name, inputSchema } of (await client.listTools()).tools) {
    const { properties, required = [] } = inputSchema;
    const given = Object.fromEntries(required.map((key) => [key, VALID[key] ?? properties[key].enum[0]]));
    const actions = properties.action?.enum.map((action) => ({ action })) ?? [{}];
    for (const key of Object.keys(properties).filter((key) => name === 'send_mouse' || !FREE_TEXT.includes(key))) {
      for (const value of [LONG.repeat(2), LONG, 'x\n'.repeat(10_000), [LONG], { [`${LONG}=`]: LONG }]) {
        for (const action of actions) {
          const timeout = properties.timeout ? { timeout: 0.05 } : {};
          const { text } = await call(name, { ...given, ...action, ...timeout, [key]: value });
          assert.ok(text.length <= 8000, `${name} ${key}: ${text.length} characters`);
        }
      }
    }
  }
  assert.equal((await run('echo fine', { session_id: 'new' })).output, 'fine');
});

test('no part of a request is repeated whole', async (t) => {
  const { request, child, next } = await rawServer(t);
  const long = 'x'.repeat(200_000);
  for (const [method, params] of [
    [HUGE, {}],
    ['tools/call', { name: HUGE }],
    ['tools/call', { name: 'list_sessions', arguments: { [HUGE]: 1 } }],
    ['tools/call', { name: 'list_sessions', arguments: HUGE }],
    ['tools/call', { name: 'list_sessions', _meta: { progressToken: HUGE } }],
    ['tools/call', { name: 'list_sessions', arguments: { _many: Array(100_000).fill(0) } }],
    ['prompts/get', { name: long }],
    ['resources/read', { uri: `terminal://session/${long}` }],
    ['resources/subscribe', { uri: long }],
    ['logging/setLevel', { level: long }],
    ['initialize', { clientInfo: { name: HUGE } }],
  ]) {
    const reply = await request(method, params);
    assert.ok(reply.error ?? reply.result.isError, method.slice(0, 30));
    assert.ok(reply.id > 0 && JSON.stringify(reply).length < 3000, JSON.stringify(reply).slice(0, 300));
  }
  child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: HUGE, method: 'ping' })}\n`);
  assert.match((await next()).error.message, /^The id is over 1000 bytes/);
});

test('a product of two limits is refused before any work', async (t) => {
  const { call, run, press } = await startServer(t);
  await run('true');
  const regex = `(?i)${'\\p{Any}'.repeat(2000)}`;
  assert.match((await call('wait_for', { regex })).text, /too large/);
  assert.match((await call('read_output', { search: regex })).text, /too large/);
  assert.match((await press('a '.repeat(10_000), { repeat: 1000 })).text, /over 20000 keys/);
  assert.equal((await run('echo nothing was typed')).output, 'nothing was typed');
});

test('a screen with another background in each cell gives a small screenshot', async (t) => {
  const { call, run, json } = await startServer(t);
  const paint = (cells) => run(`awk 'BEGIN { for (i = 0; i < ${cells}; i++) printf "\\033[48;5;%dmx", i % 251 + 1 }'`, { timeout: 100 });
  await paint(120 * 38);
  assert.ok((await call('takeScreenshot')).text.length < 12_000);
  await run(`clear; for i in $(seq 300); do printf '\\033[7mx\\033[0m          '; done`);
  assert.equal((await json('takeScreenshot')).highlighted.length, 200);
  await call('session_manager', { action: 'resize', cols: 500, rows: 500 });
  await paint(500 * 490);
  for (const format of ['ansi', 'svg', 'png']) assert.match((await call('takeScreenshot', { format })).text, /too many colours/);
  assert.ok((await call('takeScreenshot')).text.length < 270_000);
});

test('with --debug and nobody reading stderr, calls are answered and the gap is told', async (t) => {
  const child = spawn(process.execPath, [bin, '--debug'], { cwd: tempDir(t), env: isolatedEnv(t) });
  const exited = once(child, 'exit');
  defer(t, () => (child.kill(), exited));
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const request = (method, params) => (child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })}\n`), lines.next());
  await request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'raw', version: '0' } });
  for (let n = 0; n < 2500; n++) assert.match((await request('tools/call', { name: 'x'.repeat(900) })).value, /isError/);
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  await until(() => /\d+ lines of this log were dropped/.test(log));
});

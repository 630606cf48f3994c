// Input that multiplies, and HTTP clients that stall: the time and the peak memory of each.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { OURS, env, scratch, withOurs } from '../lib/client.mjs';
import { figure, time, usage } from '../lib/measure.mjs';

const MAX_GROWTH_MB = 100;

/**
 * How long `work` took, and how far the process's memory rose meanwhile.
 * @param {number} pid
 * @param {() => Promise<unknown>} work
 */
async function cost(pid, work) {
  // This resets the peak.
  fs.writeFileSync(`/proc/${pid}/clear_refs`, '5');
  const before = usage(pid).megabytes;
  const ms = await time(work);
  const peak = Number(fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(/^VmHWM:\s*(\d+)/m)?.[1]) / 1024;
  return { ms, megabytes: Math.max(0, peak - before) };
}

const paint = `awk 'BEGIN { for (i = 0; i < 990000; i++) printf "\\033[48;5;%dmx", i % 251 + 1 }'`;
const binary = `awk 'BEGIN { for (i = 0; i < 100000; i++) { s = ""; for (j = 0; j < 100; j++) s = s int(rand() * 2); print s } }'`;
const manyVariables = (/** @type {number} */ length) => Object.fromEntries(Array.from({ length }, (_, n) => [`V${n}`, '1']));

/** @type {Record<string, () => [command: string, tool: string, args: object]>} The command comes first, at 1000x1000. */
const COSTLY = {
  'folded classes': () => ['', 'wait_for', { regex: `(?i)${'\\p{Any}'.repeat(2000)}`, timeout: 0.1 }],
  'the most folded classes': () => ['', 'wait_for', { regex: `(?i)${'\\p{Any}'.repeat(20)}x`, timeout: 0.1 }],
  'the most classes': () => ['', 'wait_for', { regex: '\\W'.repeat(1000), timeout: 0.1 }],
  'a wait with many states': () => [binary, 'wait_for', { regex: '1[01]{50}(?s:.){2000}2\\d{9}', timeout: 0.1 }],
  'repeated keys': () => ['', 'sendKey', { key: 'a '.repeat(10_000), repeat: 1000 }],
  'the most keys': () => ['stty -echo; cat >/dev/null', 'sendKey', { key: 'a '.repeat(20), repeat: 1000, timeout: 0.1 }],
  'many values': () => ['', 'list_sessions', { _list: Array(7e6).fill(0) }],
  'many values in a string': () => ['', 'list_sessions', { request: JSON.stringify({ _list: Array(7e6).fill(0) }) }],
  'many variables': () => ['', 'execute_command', { command: 'true', env: manyVariables(19_000) }],
  'a long PATH': () => ['', 'execute_command', { command: 'true', env: { PATH: 'a:'.repeat(7e6) } }],
  'a long cwd': () => ['', 'execute_command', { command: 'true', cwd: 'a/../'.repeat(3e6) }],
  'a long stdin': () => ['', 'execute_command', { command: 'true', stdin: 'a'.repeat(16e6) }],
  'long typing': () => ['stty -echo; cat >/dev/null', 'type', { text: 'a\n'.repeat(5e6), timeout: 0.1 }],
  'a long text to click': () => ['', 'send_mouse', { action: 'click', text: 'a'.repeat(16e6) }],
  'a painted screen as text': () => [paint, 'takeScreenshot', {}],
  'a painted screen as svg': () => [paint, 'takeScreenshot', { format: 'svg' }],
  'a full screen as png': () => [binary, 'takeScreenshot', { format: 'png' }],
};

export async function costlyArguments() {
  const rows = [];
  for (const [name, make] of Object.entries(COSTLY)) {
    const [command, tool, args] = make();
    const spent = await withOurs(async (server) => {
      await server.call('session_manager', { action: 'create', session_id: 'default', cols: 1000, rows: 1000 });
      if (command) await server.run(command);
      const spent = await cost(server.pid, () => server.call(tool, args).catch(String));
      assert.equal((await server.run('echo fine', { session_id: 'bystander' })).output, 'fine');
      return spent;
    });
    rows.push({ name, ...spent });
  }
  const table = rows.map(({ name, ms, megabytes }) => `\n  ${name}: ${figure(ms)} ms, ${figure(megabytes)} MB`).join('');
  assert.ok(rows.every(({ megabytes }) => megabytes < MAX_GROWTH_MB), table);
  return table;
}

/**
 * Opens `count` connections that send what `make` gives and never read, and times a small call meanwhile.
 * @param {number} count
 * @param {(head: (length: number) => string) => string} make
 */
async function stall(count, make) {
  const child = spawn(OURS[0], [...OURS.slice(1), '--http', '--port', '0'], { cwd: scratch, env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  /** @type {net.Socket[]} */
  const sockets = [];
  try {
    const url = new URL(String(await once(child.stderr, 'data')).replace('listening on', '').trim());
    const headers = { 'content-type': 'application/json', 'mcp-session-id': '' };
    const post = (/** @type {string} */ method, /** @type {object} */ params, sent = /** @type {Record<string, string>} */ (headers)) =>
      fetch(url, { method: 'POST', headers: sent, body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }) });
    const hello = await post('initialize', {}, { 'content-type': 'application/json' });
    headers['mcp-session-id'] = hello.headers.get('mcp-session-id') ?? '';
    const run = async (/** @type {string} */ command, session_id = 'default') =>
      (await post('tools/call', { name: 'persistent_shell', arguments: { command, session_id } })).text();
    await run(`seq -f '%0100.0f' 79000`);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`).join('');
    const bytes = Buffer.from(make((length) => `POST /mcp HTTP/1.1\r\nhost: localhost\r\n${lines}content-length: ${length}\r\n\r\n`));
    let answered = 0;
    const { megabytes } = await cost(/** @type {number} */ (child.pid), async () => {
      for (let n = 0; n < count; n++) sockets.push(net.connect(Number(url.port), url.hostname).on('error', () => {}).pause());
      for (const socket of sockets) socket.write(bytes);
      await sleep(5000);
      answered = await time(async () => assert.match(await run('echo fine', 'bystander'), /fine/));
    });
    assert.ok(megabytes < MAX_GROWTH_MB, `grew by ${megabytes} MB`);
    return `${count} of them grew the server by ${figure(megabytes)} MB in 5 s, and another call took ${figure(answered)} ms`;
  } finally {
    for (const socket of sockets) socket.destroy();
    child.kill();
    await exited;
  }
}

export function deafHttpClients() {
  const params = { name: 'read_output', arguments: { session_id: 'default', from_line: 1, lines: 79_000, max_chars: 8e6 } };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  return stall(60, (head) => head(body.length) + body);
}

export const stalledBodies = () => stall(30, (head) => head(16e6) + ' '.repeat(15e6));

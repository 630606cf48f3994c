// Looking at processes, and speaking to the server with no client library in between.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import readline from 'node:readline';
import { bin, defer, isolatedEnv, tempDir } from './server.mjs';

/** As `ps` gives it. It is empty if there is no such process. */
export const stateOf = (pid) => spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim();

/** Whether a process exists. A zombie does not count. */
export function isAlive(pid) {
  const state = stateOf(pid);
  return state !== '' && !state.startsWith('Z');
}

/** The states of a process's children, zombies too. */
export function childrenOf(pid) {
  const rows = spawnSync('ps', ['-A', '-o', 'ppid=,stat='], { encoding: 'utf8' }).stdout.trim().split('\n');
  return rows.map((row) => row.trim().split(/\s+/)).flatMap(([parent, state]) => (Number(parent) === pid ? [state] : []));
}

/** A server whose stdin takes any bytes. */
export async function rawServer(t, args = [], { cwd = tempDir(t), initialize = true } = {}) {
  const env = isolatedEnv(t);
  const child = spawn(process.execPath, [bin, ...args], { cwd, env, stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  defer(t, async () => {
    child.kill();
    await exited;
  });
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let id = 0;
  const next = async () => JSON.parse((await lines.next()).value);
  const post = (method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params })}\n`);
  const request = (method, params) => (post(method, params), next());
  const call = async (name, args) => (await request('tools/call', { name, arguments: args })).result.content[0].text;
  if (initialize) await request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'raw', version: '0' } });
  return { child, exited, env, next, post, request, call };
}

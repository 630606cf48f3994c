// The real server, behind the official MCP client.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { isAlive } from './processes.mjs';
import { root } from './programs.mjs';

export const bin = path.join(root, 'npm', 'bin.js');

const cleanups = new WeakMap();

/** What runs, in order, when the test ends. */
function cleanupsOf(t) {
  if (!cleanups.has(t)) {
    cleanups.set(t, []);
    t.after(async () => {
      // One that fails must not leave a server running, which would keep the test file from ending.
      const failures = [];
      for (const each of cleanups.get(t)) await Promise.resolve().then(each).catch((error) => failures.push(error));
      if (failures.length > 0) throw failures[0];
    });
  }
  return cleanups.get(t);
}

/** Runs `cleanup` when the test ends, the latest first, and before any of its folders is removed. */
export function defer(t, cleanup) {
  cleanupsOf(t).unshift(cleanup);
}

/** A folder that lasts as long as the test, holding `files` ({ relative path: content }). */
export function tempDir(t, files = {}, parent = os.tmpdir()) {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(parent, 'tm-')));
  // A program may still write here as it ends. Node 20's rmSync retries without listing the folder again.
  cleanupsOf(t).push(() => fs.promises.rm(dir, { recursive: true, force: true, maxRetries: 10 }));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    fs.writeFileSync(path.join(dir, name), content);
  }
  return dir;
}

/** An environment that shares no home, sockets or tmux with the developer or with other tests. */
export function isolatedEnv(t, dotfiles = {}) {
  const runtime = tempDir(t);
  return {
    PATH: [path.dirname(process.execPath), '/usr/local/bin', '/usr/bin', '/bin'].join(path.delimiter),
    HOME: tempDir(t, dotfiles),
    SHELL: '/bin/bash',
    TMPDIR: runtime,
    XDG_RUNTIME_DIR: runtime,
    TMUX_TMPDIR: runtime,
  };
}

/** A tool's result, with its text split into the output and the last line. */
export function parseReply(result) {
  const text = result.content.find((part) => part.type === 'text')?.text ?? '';
  const cut = text.lastIndexOf('\n');
  return {
    text,
    output: text.slice(0, Math.max(cut, 0)),
    footer: text.slice(cut + 1),
    meta: result._meta?.['terminal-mcp/result'] ?? {},
    isError: result.isError === true,
    content: result.content,
  };
}

/** Shorthands for calling tools through `client`. */
export function tools(client) {
  const call = async (name, args = {}, options = {}) =>
    parseReply(await client.callTool({ name, arguments: args }, undefined, { timeout: 120_000, ...options }));
  return {
    client,
    call,
    run: (command, args) => call('persistent_shell', { command, ...args }),
    // The default timeout of the typing tools is too short for a loaded test machine.
    send: (text, args) => call('send_input', { text, timeout: 30, ...args }),
    type: (text, args) => call('type', { text, timeout: 30, ...args }),
    press: (key, args) => call('sendKey', { key, timeout: 30, ...args }),
    json: async (name, args) => JSON.parse((await call(name, args)).text),
  };
}

/** The living background hosts in the runtime folder of `env`. */
export function hostPids(env) {
  const dir = path.join(env.XDG_RUNTIME_DIR, 'terminal-mcp');
  const names = fs.existsSync(dir) ? fs.readdirSync(dir) : [];
  return names.flatMap((name) => name.match(/^host-(\d+)\.sock$/)?.[1] ?? []).map(Number).filter((pid) => pid !== process.pid && isAlive(pid));
}

export async function stopHosts(env) {
  const pids = hostPids(env);
  for (const pid of pids) for (const signal of ['SIGCONT', 'SIGTERM']) process.kill(pid, signal);
  await until(() => !pids.some(isAlive), 'the hosts end');
}

/** Set `kept`, and the servers that tests start keep every session in a background host. */
export const defaults = { kept: false };

/** Starts a server on stdio for the length of the test. `files` go in its cwd, `dotfiles` in its home. */
export async function startServer(t, { args = [], env = {}, files, dotfiles, cwd = tempDir(t, files), client } = {}) {
  env = { ...isolatedEnv(t, dotfiles), ...env };
  if (defaults.kept) {
    args = ['--keep', ...args];
    defer(t, () => stopHosts(env));
  }
  const transport = new StdioClientTransport({ command: process.execPath, args: [bin, ...args], cwd, env });
  client ??= new Client({ name: 'test', version: '0' });
  defer(t, () => client.close());
  await client.connect(transport);
  return { ...tools(client), cwd, env, pid: transport.pid };
}

/** Waits for a condition that has no event of its own, such as a process being gone. */
export async function until(condition, what = String(condition)) {
  for (const deadline = Date.now() + 30_000; ; ) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`never happened: ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

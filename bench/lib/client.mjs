// The least MCP client there can be, so that what is timed is the server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import readline from 'node:readline';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** The working folder, the home and the temporary folder of everything measured. */
export const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'tm-bench-')));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));

/** Bare, since NODE_EXTRA_CA_CERTS alone adds more to Node's start than all that is measured here. */
export const env = { PATH: process.env.PATH, HOME: scratch, TMPDIR: scratch, XDG_RUNTIME_DIR: scratch, LANG: 'C.UTF-8' };

/** @typedef {{ text: string, output: string, meta: Record<string, any>, isError: boolean }} Reply */

/** A program that answers lines of JSON, each under the id that it was asked with. */
export class Lines {
  /** @type {Map<number, (answer: any) => void>} */
  #waiting = new Map();
  #id = 0;

  /** @param {string[]} command */
  constructor([program, ...args]) {
    this.child = spawn(program, args, { cwd: scratch, env, stdio: ['pipe', 'pipe', 'ignore'] });
    this.pid = /** @type {number} */ (this.child.pid);
    this.exited = once(this.child, 'exit');
    this.reader = readline.createInterface({ input: this.child.stdout }).on('line', (line) => {
      const answer = JSON.parse(line);
      // A line that is too long to read is refused with a null id.
      const id = answer.id === null ? this.#id : answer.id;
      this.#waiting.get(id)?.(answer);
      this.#waiting.delete(id);
    });
    this.child.on('exit', () => this.#waiting.forEach((resolve) => resolve({ error: { message: `${program} exited` } })));
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  async request(method, params) {
    const id = ++this.#id;
    const answer = new Promise((resolve) => this.#waiting.set(id, resolve));
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    const { result, error } = await answer;
    if (error) throw new Error(error.message);
    return result;
  }

  async close() {
    this.child.stdin.end();
    await this.exited;
  }
}

export class Mcp extends Lines {
  calls = 0;
  bytes = 0;

  /**
   * @param {string[]} command
   * @param {string} [name] The client that it claims to be.
   */
  static async start(command, name = 'bench') {
    const server = new Mcp(command);
    const clientInfo = { name, version: '0' };
    await server.request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo });
    server.child.stdin.write('{"jsonrpc":"2.0","method":"notifications/initialized"}\n');
    return server;
  }

  /**
   * @param {string} name
   * @param {object} args
   * @returns {Promise<Reply>}
   */
  async call(name, args = {}) {
    const { content, _meta, isError } = await this.request('tools/call', { name, arguments: args });
    const { text = '' } = content[0];
    this.calls += 1;
    this.bytes += Buffer.byteLength(text);
    const output = text.slice(0, Math.max(0, text.lastIndexOf('\n')));
    return { text, output, meta: _meta?.['terminal-mcp/result'] ?? {}, isError: isError === true };
  }

  /**
   * @param {string} command
   * @param {object} [args]
   */
  run(command, args) {
    return this.call('persistent_shell', { command, timeout: 600, ...args });
  }
}

export const OURS = [process.execPath, path.join(root, 'npm', 'bin.js'), '--no-rc', '--shell', 'bash', '--external', 'off'];

/** @param {string[]} flags */
export const startOurs = (...flags) => Mcp.start([...OURS, ...flags]);

/**
 * Runs `work` on a server of its own.
 * @template T
 * @param {(server: Mcp) => Promise<T>} work
 */
export async function withOurs(work) {
  const server = await startOurs();
  try {
    return await work(server);
  } finally {
    await server.close();
  }
}

// The same work, small and large, through each way in.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { OURS, env, root, scratch, startOurs } from './lib/client.mjs';
import { figure, interleave, time } from './lib/measure.mjs';

/**
 * @typedef {object} Face Each call gives the reply's text.
 * @property {(command: string) => Promise<string>} run
 * @property {(text: string) => Promise<string>} send
 * @property {(pattern: string) => Promise<string>} search
 * @property {() => Promise<unknown>} picture
 * @property {(from: string, to: string) => Promise<unknown>} upload
 * @property {() => Promise<unknown>} close
 */

/**
 * @param {(tool: string, args: object) => Promise<{ text?: string, isError?: boolean }>} request
 * @param {() => Promise<unknown>} stop
 * @param {boolean} [keep]
 * @returns {Face}
 */
function overMcp(request, stop, keep) {
  /** @type {(tool: string, args: object) => Promise<string>} */
  const call = async (tool, args) => {
    const { text = '', isError } = await request(tool, { session_id: keep ? 'kept' : 'main', ...args });
    assert.ok(!isError, text);
    return text;
  };
  return {
    run: (command) => call('persistent_shell', { command, keep }),
    send: (text) => call('send_input', { text }),
    search: (search) => call('read_output', { search }),
    picture: () => call('takeScreenshot', { format: 'png' }),
    upload: (local, remote) => call('copy_file', { direction: 'upload', local, remote, overwrite: true }),
    close: () => call('session_manager', { action: 'close' }).then(stop),
  };
}

/** @param {boolean} [keep] */
async function stdio(keep) {
  const server = await startOurs();
  return overMcp((tool, args) => server.call(tool, args), () => server.close(), keep);
}

async function http() {
  const child = spawn(OURS[0], [...OURS.slice(1), '--http', '--port', '0'], { cwd: scratch, env, stdio: ['ignore', 'ignore', 'pipe'] });
  const url = await new Promise((resolve) => child.stderr.on('data', (text) => /http:\S+/.test(text) && resolve(`${text}`.match(/http:\S+/)?.[0])));
  /** @type {Record<string, string>} */
  const headers = { 'content-type': 'application/json', accept: 'application/json' };
  /** @type {(method: string, params: object) => Promise<Response>} */
  const post = (method, params) => fetch(url, { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }) });
  const hello = await post('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '0' } });
  headers['mcp-session-id'] = hello.headers.get('mcp-session-id') ?? '';
  return overMcp(
    async (name, args) => {
      const { result } = /** @type {any} */ (await (await post('tools/call', { name, arguments: args })).json());
      return { text: result.content[0].text, isError: result.isError };
    },
    () => Promise.all([once(child, 'exit'), child.kill()]),
  );
}

/** @returns {Promise<Face>} */
async function library() {
  const { Terminal } = await import(path.join(root, 'npm', 'index.mjs'));
  const term = await Terminal.open({ shell: 'bash', rc: false, cwd: scratch, env });
  return {
    run: async (command) => (await term.run(command)).output,
    send: async (text) => (await term.send(text)).output,
    search: async (search) => JSON.stringify(await term.read({ search: new RegExp(search) })),
    picture: () => term.screenshot('png'),
    upload: (from, to) => term.upload(from, to, { overwrite: true }),
    close: () => term.close(),
  };
}

/** @returns {Face} */
function commandLine() {
  const call = async (/** @type {string[]} */ ...args) => {
    const done = promisify(execFile)(OURS[0], [OURS[1], ...args], { cwd: scratch, env: { ...env, MCP_SHELL: 'bash' }, encoding: 'latin1' });
    done.child.stdin?.end();
    // A program that still waits gives a code of its own.
    return (await done.catch((error) => (error.code === 125 ? Promise.reject(error) : error))).stdout;
  };
  return {
    run: (command) => call('run', command),
    send: (text) => call('send', text),
    search: (pattern) => call('read', '--search', pattern),
    picture: () => call('screen', '--format', 'png'),
    upload: (from, to) => call('put', '--overwrite', from, to),
    close: () => call('close'),
  };
}

/** @returns {Promise<string[][]>} The titles, and then the rows. */
export async function interfaces() {
  const [small, large, source, copy] = ['small', 'large', 'source', 'copy'].map((name) => path.join(scratch, name));
  fs.writeFileSync(small, randomBytes(1000));
  fs.writeFileSync(large, randomBytes(5e6));
  const code = fs.readFileSync(path.join(root, 'node_modules', 'axe-core', 'axe.js'), 'utf8');
  fs.writeFileSync(source, `${code.repeat(1e7 / code.length + 1).slice(0, 1e7)}\nthe last line\n`);
  const faces = { stdio: await stdio(), HTTP: await http(), library: await library(), kept: await stdio(true), 'command line': commandLine() };

  const rows = [['work, in ms', ...Object.keys(faces)]];
  /** @type {(work: string, rounds: number, call: (face: Face) => Promise<unknown>, expected?: RegExp) => Promise<void>} */
  const measure = async (work, rounds, call, expected) => {
    const once = (/** @type {Face} */ face) => () => time(() => call(face).then((text) => expected && assert.match(`${text}`, expected)));
    const times = await interleave(rounds, Object.fromEntries(Object.entries(faces).map(([name, face]) => [name, once(face)])));
    rows.push([work, ...Object.values(times).map(figure)]);
  };
  await measure('`echo hi`', 51, (face) => face.run('echo hi'), /^hi/);
  await measure('`cat` of 10 MB of source code', 5, (face) => face.run(`cat ${source}`), /the last line/);
  await measure('A search of that', 11, (face) => face.search('^the last l'), /the last line/);
  await measure('A PNG screenshot', 11, (face) => face.picture());
  await measure('Copying 1 KB', 11, (face) => face.upload(small, copy));
  await measure('Copying 5 MB', 5, (face) => face.upload(large, copy));
  for (const face of Object.values(faces)) await face.run('python3 -q');
  await measure('A line to Python', 51, (face) => face.send('6 * 7'), /42/);
  for (const face of Object.values(faces)) await face.close();
  return rows;
}

// exec(), serve(), and the sandbox option that they share with Terminal.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { exec, serve } from 'terminal-mcp';
import { isRunning, open, project } from '../support/library.mjs';
import { needs } from '../support/programs.mjs';
import { defer, isolatedEnv, tempDir, tools, until } from '../support/server.mjs';

const sandboxed = needs(process.platform === 'linux' ? 'bwrap' : 'sandbox-exec');

async function connect(t, transport) {
  const client = new Client({ name: 'test', version: '0' });
  await client.connect(transport);
  defer(t, () => client.close());
  return tools(client);
}

async function serveHttp(t, options) {
  const server = await serve({ http: true, port: 0, rc: false, external: 'off', ...options });
  defer(t, () => server.close());
  const headers = server.token ? { Authorization: `Bearer ${server.token}` } : {};
  const transport = new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } });
  return { server, ...(await connect(t, transport)) };
}

test('exec gives each stream and the exit code', async (t) => {
  const cwd = tempDir(t);
  assert.deepEqual(await exec('cat; pwd; echo $WORD >&2; exit 4', { cwd, env: { WORD: 'oh' }, stdin: 'in\n' }), {
    stdout: `in\n${cwd}\n`,
    stderr: 'oh\n',
    exitCode: 4,
    timedOut: false,
    truncated: false,
  });
  assert.equal((await exec('seq 1 100000')).stdout.split('\n').length, 100001);
  await assert.rejects(exec(['ls']), { code: 'INVALID_ARGUMENT', message: /command must be/ });
  await assert.rejects(exec('ls', { timeoutMs: 0 }), { code: 'INVALID_ARGUMENT', message: /Infinity/ });
});

test('a timeout kills, and never looks like success', async () => {
  const { exitCode, timedOut } = await exec('trap "exit 0" HUP TERM; sleep 600 & wait', { timeoutMs: 100 });
  assert.deepEqual([exitCode, timedOut], [null, true]);
});

test('an aborted exec is dead by the time it rejects', async (t) => {
  const [cwd, controller] = [tempDir(t), new AbortController()];
  const command = 'trap "" HUP TERM; sleep 600 & echo $! > new; mv new pid; wait';
  const running = exec(command, { cwd, signal: controller.signal });
  await until(() => fs.existsSync(path.join(cwd, 'pid')));
  controller.abort();
  await assert.rejects(running, { name: 'AbortError', code: 'ABORTED' });
  assert.equal(isRunning(Number(fs.readFileSync(path.join(cwd, 'pid'), 'utf8'))), false);
});

test('sandbox takes a policy, its path, or true', sandboxed, async (t) => {
  const policy = { filesystem: { readWrite: ['.'], blocked: ['./secret'] } };
  const cwd = tempDir(t, { 'secret/key': 'hidden', open: 'shown' });
  const file = path.join(tempDir(t, { 'policy.json': JSON.stringify(policy) }), 'policy.json');
  const command = 'cat open secret/key 2>/dev/null';
  assert.equal((await exec(command, { cwd, sandbox: false })).stdout, 'shownhidden');
  assert.equal((await exec(command, { cwd, sandbox: file })).stdout, 'shown');

  const term = await open(t, { cwd, sandbox: policy });
  assert.equal((await term.run(command)).output, 'shown');
  await assert.rejects(term.record({ outputDir: tempDir(t) }), { code: 'DENIED' });

  fs.writeFileSync(path.join(process.env.HOME, '.netrc'), 'hidden');
  assert.equal((await exec('cat open ~/.netrc 2>/dev/null', { cwd, sandbox: true })).stdout, 'shown');
  await assert.rejects(exec('true', { sandbox: 'missing.json' }), { code: 'INVALID_ARGUMENT', message: /missing\.json/ });
});

test('serve answers over HTTP with its options, and close ends its sessions', async (t) => {
  const cwd = tempDir(t);
  const { server, client, run } = await serveHttp(t, { cwd, cols: 50, tools: ['persistent_shell'], token: 'open-sesame' });
  assert.match(server.url, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  assert.equal((await fetch(server.url)).status, 401);
  assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), ['persistent_shell']);
  const [size, dir, pid] = (await run('stty size; pwd; echo $$')).output.split('\n');
  assert.deepEqual([size, dir], ['40 50', cwd]);

  const port = Number(new URL(server.url).port);
  await assert.rejects(serve({ http: true, port }), (error) => 'code' in error && error.message.includes(port));
  await Promise.all([server.close(), server.closed]);
  assert.equal(isRunning(Number(pid)), false);
  await assert.rejects(fetch(server.url));
});

test('serve takes a sandbox policy, and tells the token that it made', sandboxed, async (t) => {
  const cwd = tempDir(t, { 'secret/key': 'hidden', open: 'shown' });
  const { server, run } = await serveHttp(t, { cwd, sandbox: { filesystem: { readWrite: ['.'], blocked: ['./secret'] } } });
  assert.ok(server.token.length >= 16);
  assert.equal((await run('cat open secret/key 2>/dev/null')).output, 'shown');
});

test('serve knows every option that it lists, and refuses others', async (t) => {
  const dir = tempDir(t);
  const { run } = await serveHttp(t, {
    ...{ host: '127.0.0.1', allowHosts: ['a.test', 'b.test'], allowOrigins: ['http://a.test'], shell: 'sh', rows: 9 },
    ...{ scrollback: 0, maxSessions: 1, sessionIdleTimeoutMs: Infinity, headless: true, timeoutMs: 30_500 },
    ...{ tools: 'core', readonly: false, auditLog: path.join(dir, 'log'), record: 'always', recordDir: dir },
  });
  assert.equal((await run('stty size')).output, '9 120');
  assert.deepEqual(fs.readdirSync(dir).map((name) => path.extname(name)), ['.cast', '']);
  await assert.rejects(serve({ prot: 0 }), { code: 'INVALID_ARGUMENT', message: /no option prot/ });
  await assert.rejects(serve({ tools: ['nope'] }), { code: 'INVALID_ARGUMENT', message: /nope/ });
});

test('serve takes stdio, even one that Node has touched, until the client leaves', async (t) => {
  const cwd = project(t, {
    'main.cjs': `
      void process.stdin, process.stdout;
      require('terminal-mcp').serve({ rc: false })
        .then((server) => server.closed)
        .then(() => require('node:fs').writeFileSync('closed', ''));`,
  });
  const transport = new StdioClientTransport({ command: process.execPath, args: ['main.cjs'], cwd, env: isolatedEnv(t) });
  const { client, run } = await connect(t, transport);
  assert.equal((await run('seq 1 50000', { max_chars: 400_000 })).output.split('\n').length, 50000);
  await client.close();
  assert.ok(fs.existsSync(path.join(cwd, 'closed')));
});

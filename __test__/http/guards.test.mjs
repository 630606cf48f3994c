// Who gets in. Every request here goes to a server that the test has started.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import * as web from '../support/http.mjs';
import { needs, root } from '../support/programs.mjs';
import { enforced } from '../support/sandbox.mjs';
import { bin, isolatedEnv, tempDir } from '../support/server.mjs';

const { bareSession, bearer, connect, hello, message, needsRoot, outcome, request, startHttp } = web;
const TOKEN = 'a-token-for-this-test';
const NOBODY = { uid: 65534, gid: 65534, cwd: '/', env: { PATH: process.env.PATH } };

const statusWith = async (url, headers) => (await request(url, { body: hello, headers })).status;
const health = (url, headers) => request(new URL('/health', url), { method: 'GET', headers });

test('a Host that is neither ours nor allowed gets 403, on every route', async (t) => {
  const { url } = await startHttp(t, { args: ['--allow-host', 'box.example'] });
  for (const host of ['localhost', '127.0.0.1:1', '[::1]:8080', 'BOX.example:443']) {
    assert.equal(await statusWith(url, { host }), 200, host);
  }
  for (const host of ['other.example', 'localhost.other.example', '192.0.2.1']) {
    assert.equal(await statusWith(url, { host }), 403, host);
    assert.match((await health(url, { host })).json.error.message, /--allow-host/);
  }
});

test('an Origin that is neither ours nor allowed gets 403, and an allowed one gets CORS', async (t) => {
  const allowed = 'https://app.example';
  const { url } = await startHttp(t, { args: ['--allow-origin', allowed], env: { TERMINAL_MCP_TOKEN: TOKEN } });
  for (const origin of ['https://other.example', 'null', 'http://localhost:1', 'http://app.example', '']) {
    for (const method of ['POST', 'GET', 'DELETE', 'OPTIONS']) {
      const { status, headers } = await request(url, { method, headers: { origin, ...bearer(TOKEN) } });
      assert.deepEqual([status, headers['access-control-allow-origin']], [403, undefined], `${method} ${origin}`);
    }
  }
  assert.equal(await statusWith(url, { origin: new URL(url).origin, ...bearer(TOKEN) }), 200);
  assert.equal(await statusWith(url, { origin: allowed }), 401);

  const wanted = { origin: allowed, 'access-control-request-headers': 'authorization,content-type' };
  const preflight = await request(url, { method: 'OPTIONS', headers: wanted });
  assert.equal(preflight.status, 204);
  assert.equal(preflight.headers['access-control-allow-headers'], 'authorization,content-type');
  const { headers } = await request(url, { body: hello, headers: { origin: allowed, ...bearer(TOKEN) } });
  assert.equal(headers['access-control-allow-origin'], allowed);
  assert.equal(headers['access-control-expose-headers'], 'Mcp-Session-Id');
});

test('a body that is not application/json gets 415', async (t) => {
  const { url } = await startHttp(t);
  for (const type of [undefined, 'text/plain', 'application/x-www-form-urlencoded', 'text/plain; application/json']) {
    assert.equal(await statusWith(url, { 'content-type': type }), 415, type);
  }
  assert.equal(await statusWith(url, { 'content-type': 'Application/JSON; charset=utf-8' }), 200);
});

test('a body past 16 MB gets 413, however it is sent', async (t) => {
  const { url } = await startHttp(t);
  const { headers, post } = await bareSession(url);
  const largest = JSON.stringify(message('ping')).padEnd(16 * 1024 * 1024);
  assert.deepEqual((await post(largest)).json.result, {});
  for (const how of [{}, { 'transfer-encoding': 'chunked' }]) {
    assert.equal((await post(`${largest} `, { headers: { ...headers, ...how } })).status, 413);
  }
  const promise = { ...headers, expect: '100-continue', 'content-length': largest.length + 1 };
  assert.equal((await post(' ', { headers: promise })).status, 413);
});

test('with a token, everything but /health needs it', async (t) => {
  const { url } = await startHttp(t, { env: { TERMINAL_MCP_TOKEN: TOKEN } });
  for (const authorization of [undefined, TOKEN, 'Bearer', `Basic ${TOKEN}`, `Bearer ${TOKEN}x`, 'Bearer a-token']) {
    assert.equal(await statusWith(url, { authorization }), 401, authorization);
  }
  const session = await bareSession(url, { authorization: `bearer ${TOKEN}` });
  for (const method of ['POST', 'GET', 'DELETE', 'OPTIONS']) {
    const withoutToken = { ...session.headers, authorization: undefined };
    const { status, headers } = await request(url, { method, headers: withoutToken });
    assert.deepEqual([status, headers['www-authenticate']], [401, 'Bearer']);
  }
  assert.equal((await request(new URL('/elsewhere', url), { method: 'GET' })).status, 401);
  assert.equal((await session.post(message('ping'))).status, 200);
  const { version } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
  assert.deepEqual((await health(url)).json, { status: 'ok', version });
});

test('the token is in no log and in the environment of no session', async (t) => {
  const args = ['--log-level', 'trace', '--audit-log', 'audit'];
  const { url, cwd, log, stop } = await startHttp(t, { args, env: { TERMINAL_MCP_TOKEN: TOKEN } });
  const { call } = await connect(t, url, { headers: bearer(TOKEN) });
  await statusWith(url, bearer(`${TOKEN}x`));
  for (const tool of ['persistent_shell', 'execute_command']) {
    const { output } = await call(tool, { command: "env; tr '\\0' '\\n' < /proc/$$/environ", max_chars: 100_000 });
    assert.match(output, /TERMINAL_MCP=1/);
    assert.ok(!output.includes(TOKEN));
  }
  await call('execute_command', { command: `: ${TOKEN}`, env: { COPY: TOKEN } });
  await stop();
  const audit = fs.readFileSync(path.join(cwd, 'audit'), 'utf8');
  assert.match(audit, /": <secret:TERMINAL_MCP_TOKEN>"/);
  assert.match(log(), /answered 401/);
  assert.ok(!(audit + log()).includes(TOKEN));
});

test('a sandboxed session can neither read the token nor get in without it', enforced, async (t) => {
  const made = await startHttp(t, { args: ['--sandbox'] });
  assert.match(made.log(), /^token: /m);
  assert.equal(await statusWith(made.url, {}), 401);

  const [files, env] = [{ token: TOKEN }, { TERMINAL_MCP_TOKEN: TOKEN }];
  const { url } = await startHttp(t, { args: ['--sandbox', '--token-file', 'token'], files, env });
  const { call } = await connect(t, url, { headers: bearer(TOKEN) });
  const command = "cat token /proc/[0-9]*/environ | tr '\\0' '\\n'";
  const { output } = await call('execute_command', { command, max_chars: 100_000 });
  assert.match(output, /TERMINAL_MCP=1/);
  assert.ok(!output.includes(TOKEN));
});

test('--token-file beats the variable', async (t) => {
  const [files, env] = [{ token: `${TOKEN}\r\n` }, { TERMINAL_MCP_TOKEN: 'the-other-one' }];
  const { url } = await startHttp(t, { args: ['--token-file', 'token'], files, env });
  assert.equal(await statusWith(url, bearer(TOKEN)), 200);
  assert.equal(await statusWith(url, bearer('the-other-one')), 401);
});

test('off loopback a token is made and printed, and any address is ours', async (t) => {
  const { url, log } = await startHttp(t, { args: ['--host', '0.0.0.0'] });
  const [, token] = log().match(/^token: ([0-9a-f]{64})$/m);
  assert.equal(await statusWith(url, {}), 401);
  assert.equal(await statusWith(url, { host: '192.0.2.1:8080', ...bearer(token) }), 200);
  assert.equal(await statusWith(url, { host: 'other.example', ...bearer(token) }), 403);
});

test('another user on loopback needs a token', { ...needsRoot, ...needs('curl') }, async (t) => {
  const curl = async (...args) => (await outcome('curl', ['-s', '-w', ' %{http_code}', ...args], NOBODY)).stdout;
  const post = ['-H', 'Content-Type: application/json', '-d', JSON.stringify(hello)];
  const open = await startHttp(t);
  assert.match(await curl(...post, open.url), /Only the user who started.* 403$/);
  assert.match(await curl(new URL('/health', open.url).href), / 200$/);
  assert.equal(open.log(), `listening on ${open.url}\n`);

  const locked = await startHttp(t, { env: { TERMINAL_MCP_TOKEN: TOKEN } });
  assert.match(await curl(...post, '-H', `Authorization: Bearer ${TOKEN}`, locked.url), / 200$/);
});

test('a server that cannot start says why in one line', async (t) => {
  const { url } = await startHttp(t, { args: ['--host', 'localhost'] });
  const cwd = tempDir(t, { empty: '\n', words: 'two secrets' });
  const cases = [
    [['--port', new URL(url).port], 1, /in use.*--port/],
    [['--token-file', 'missing'], 2, /--token-file missing: No such file/],
    [['--token-file', 'empty'], 2, /--token-file empty must hold one token/],
    [['--token-file', 'words'], 2, /^(?!.*secrets).*no spaces/],
    [['--allow-host', '*'], 2, /--allow-host/],
    [['--allow-origin', 'app.example'], 2, /--allow-origin.*https:/],
    [['--audit-log', 'no/folder'], 1, /--audit-log no\/folder/],
  ];
  for (const [args, expected, words] of cases) {
    const options = { cwd, env: isolatedEnv(t), timeout: 30_000 };
    const { code, stderr } = await outcome(process.execPath, [bin, '--http', '--port', '0', ...args], options);
    assert.equal(code, expected, stderr);
    assert.match(stderr, /^terminal-mcp: .*\n$/);
    assert.match(stderr, words);
  }
});

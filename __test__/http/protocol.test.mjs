// The protocol over HTTP, from every kind of client.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ListRootsRequestSchema, ResourceUpdatedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import * as web from '../support/http.mjs';
import { find, needs, root } from '../support/programs.mjs';
import { parseReply, tempDir, until } from '../support/server.mjs';

const { bareSession, begin, connect, hello, message, outcome, request, sessionless, startHttp } = web;

test('the TypeScript client runs commands, and is told of progress and of changes', async (t) => {
  const { url } = await startHttp(t);
  const { client, call, run, transport } = await connect(t, url);
  assert.equal((await run('echo hi')).output, 'hi');

  let updates = 0;
  client.setNotificationHandler(ResourceUpdatedNotificationSchema, () => void updates++);
  await client.subscribeResource({ uri: 'terminal://session/default' });
  await until(async () => (await run('echo again')) && updates > 0);

  const command = 'until [ -e told ]; do sleep 0.02; done; echo done';
  let told;
  const onprogress = () => void (told ??= call('execute_command', { command: 'touch told' }));
  assert.equal((await call('persistent_shell', { command }, { onprogress })).output, 'done');
  await told;

  const headers = { 'mcp-session-id': transport.sessionId };
  await transport.terminateSession();
  const late = await request(url, { body: message('ping'), headers });
  assert.equal(late.status, 404);
  assert.match(late.json.error.message, /initialize again/);
});

test('a server started at home asks its client for a root', async (t) => {
  const [home, project] = [tempDir(t), tempDir(t)];
  const { url } = await startHttp(t, { cwd: home, env: { HOME: home } });
  const client = new Client({ name: 'test', version: '0' }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(project).href }] }));
  assert.equal((await (await connect(t, url, { client })).run('pwd')).output, project);
});

test('with no MCP session, each call brings its own root, also past a question to the person', async (t) => {
  const home = tempDir(t, { 'rules.json': '{"ask": ["echo *"]}' });
  const { url } = await startHttp(t, { cwd: home, env: { HOME: home }, args: ['--rules', 'rules.json'] });
  const run = async (command, project) => {
    for (let again = {}, round = 0; round < 3; round++) {
      const call = sessionless('tools/call', { name: 'execute_command', arguments: { command }, ...again });
      call.body.params._meta['io.modelcontextprotocol/clientCapabilities'] = { elicitation: { form: {} }, ...(project && { roots: {} }) };
      const { inputRequests, requestState, content } = (await request(url, call)).json.result;
      if (content) return content[0].text.split('\n')[0];
      const answer = ({ method }) => (method === 'roots/list' ? { roots: [{ uri: pathToFileURL(project).href }] } : { action: 'accept' });
      again = { requestState, inputResponses: Object.fromEntries(Object.entries(inputRequests).map(([key, it]) => [key, answer(it)])) };
    }
  };
  const [one, two] = [tempDir(t), tempDir(t)];
  assert.deepEqual([await run('pwd', one), await run('echo $PWD', two), await run('pwd')], [one, two, home]);
});

for (const [mode, version] of Object.entries({ legacy: '2025-11-25', auto: '2026-07-28' })) {
  test(`the Python client answers a question in revision ${version}`, needs('python-mcp'), async (t) => {
    const { url, env } = await startHttp(t);
    const script = path.join(root, '__test__', 'support', 'http_client.py');
    const { stdout, stderr } = await outcome(find('python-mcp'), [script, url, mode], { env });
    assert.equal(stderr, '');
    const seen = JSON.parse(stdout);
    assert.equal(seen.version, version);
    assert.ok(seen.tools.includes('persistent_shell'));
    assert.match(seen.asked, /^Name\?.*waiting for input/s);
    assert.match(seen.answered, /hi Ada/);
    assert.match(seen.resource, /hi Ada/);
  });
}

test('examples/http.sh walks through the command tools with curl', needs('curl', 'jq'), async (t) => {
  for (const token of [{}, { TERMINAL_MCP_TOKEN: 'open-sesame' }]) {
    const { url, env } = await startHttp(t, { env: token });
    const { code, stdout, stderr } = await outcome(path.join(root, 'examples', 'http.sh'), [url], { env });
    assert.deepEqual({ code, stderr }, { code: 0, stderr: '' });
    assert.match(stdout, /^Tools: .*session_manager/);
    assert.match(stdout, /^one and done\n\[.*exit 0/m);
    assert.match(stdout, /^hello from \/\n\[demo: exit 0/m);
    assert.match(stdout, /"session_id":"demo"/);
  }
});

test('each revision with sessions is served, as JSON or as events', async (t) => {
  const { url } = await startHttp(t);
  for (const protocolVersion of ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']) {
    const first = await request(url, { body: message('initialize', { protocolVersion }, 'a') });
    assert.deepEqual([first.json.id, first.json.result.protocolVersion], ['a', protocolVersion]);
    const headers = { 'mcp-session-id': first.headers['mcp-session-id'], 'mcp-protocol-version': protocolVersion };
    const ping = (accept) => request(url, { body: message('ping', {}, 7), headers: { ...headers, accept } });
    const pong = { jsonrpc: '2.0', id: 7, result: {} };
    for (const accept of [undefined, '*/*', 'application/json', 'application/json, text/event-stream;q=0']) {
      assert.deepEqual((await ping(accept)).json, pong);
    }
    assert.equal((await ping('application/json, text/event-stream')).text, `data: ${JSON.stringify(pong)}\n\n`);
  }
});

test('calls with no session are all one client, which starts on default', async (t) => {
  const { url } = await startHttp(t);
  const call = async (name, args) =>
    parseReply((await request(url, sessionless('tools/call', { name, arguments: args }))).json.result);
  const discovered = await request(url, sessionless('server/discover'));
  assert.ok(discovered.json.result.supportedVersions.includes('2026-07-28'));
  assert.equal(discovered.headers['mcp-session-id'], undefined);

  assert.equal((await call('persistent_shell', { command: 'true' })).meta.session_id, 'default');
  await call('persistent_shell', { command: 'x=kept', session_id: 'other' });
  await call('set_active_session', { session_id: 'other' });
  assert.equal((await call('persistent_shell', { command: 'echo $x' })).output, 'kept');
  assert.doesNotMatch((await call('read_output', {})).text, /kept/);
  assert.equal((await (await connect(t, url)).run('true')).meta.session_id, 'default');
});

test('a subscription with no session is a stream', async (t) => {
  const { url } = await startHttp(t);
  const notifications = { resourceSubscriptions: ['terminal://session/default'] };
  const listen = sessionless('subscriptions/listen', { notifications });
  assert.equal((await request(url, listen)).status, 406);
  const stream = await begin(url, { ...listen, headers: { ...listen.headers, accept: 'text/event-stream' } });
  let events = '';
  stream.on('data', (chunk) => (events += chunk));
  const { run } = await connect(t, url);
  await until(async () => (await run('echo news')) && events.includes('notifications/resources/updated'));
  stream.destroy();
});

test('a batch is answered as one', async (t) => {
  const { url } = await startHttp(t);
  const { post } = await bareSession(url);
  const run = (id, command) => message('tools/call', { name: 'persistent_shell', arguments: { command } }, id);
  const note = { jsonrpc: '2.0', method: 'notifications/initialized' };
  const { json } = await post([run(5, 'n=42'), note, 7, run(6, 'echo $n')]);
  assert.deepEqual(json.map(({ id }) => id), [5, null, 6]);
  assert.match(json[2].result.content[0].text, /^42\n/);
  assert.equal((await post([note])).status, 202);
});

test('a bad request is told what is wrong, and the session lives on', async (t) => {
  const { url } = await startHttp(t);
  const { post } = await bareSession(url);
  const cases = [
    ['{"jsonrpc":', -32700, /not JSON/],
    [[], -32600, /1 to 20/],
    [[message('initialize')], -32600, /no initialize/],
    ['"initialize"', -32600, /one JSON-RPC message/],
    [{ ...message('ping'), id: null }, -32600, /one JSON-RPC message/],
    [{ id: 1, method: 'ping' }, -32600, /"jsonrpc": "2.0"/],
  ];
  for (const [body, code, words] of cases) {
    const { status, json } = await post(body);
    assert.deepEqual([status, json.error.code], [400, code]);
    assert.match(json.error.message, words);
  }
  const early = await request(url, { body: message('tools/list', {}, 9) });
  assert.deepEqual([early.status, early.json.id], [400, 9]);
  assert.match(early.json.error.message, /Send initialize/);
  assert.equal((await request(new URL('/', url), { body: hello })).status, 404);
  assert.equal((await request(url, { method: 'PUT' })).status, 405);
  assert.equal((await post({ jsonrpc: '2.0', method: 'notifications/initialized' })).status, 202);
  assert.deepEqual((await post(message('ping'))).json.result, {});
});

// The others call tools, prompts and resources that only the suite's own sample server has, or need logging.
const SCENARIOS = [
  'server-initialize',
  'ping',
  'completion-complete',
  'tools-list',
  'resources-list',
  'prompts-list',
  'server-sse-multiple-streams',
  'dns-rebinding-protection',
];
// The suite does not load on Node 20.
const newNode = parseInt(process.versions.node) >= 22 ? process.execPath : 'node22';

test('the conformance scenarios that apply to any server pass', needs(newNode), async (t) => {
  const { url, cwd, env } = await startHttp(t);
  const suite = path.join(root, 'node_modules', '.bin', 'conformance');
  for (const scenario of SCENARIOS) {
    const args = [suite, 'server', '--url', url, '--scenario', scenario];
    const { code, stdout } = await outcome(find(newNode), args, { cwd, env });
    assert.equal(code, 0, stdout);
    assert.match(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
  }
});

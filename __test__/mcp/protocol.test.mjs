// What every client relies on: schemas, arguments, progress, cancellation, resources and prompts.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ResourceUpdatedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { rawServer } from '../support/processes.mjs';
import { startServer } from '../support/server.mjs';

const names = async (client) => (await client.listTools()).tools.map((tool) => tool.name).sort();

test('the tool list is small, flat and truthful', async (t) => {
  const { client } = await startServer(t);
  const listed = await client.listTools();
  const text = JSON.stringify(listed);
  assert.ok(Buffer.byteLength(text) < 12_500, `${text.length} bytes`);
  assert.doesNotMatch(text, /"(\$ref|\$schema|oneOf|anyOf|additionalProperties|exclusiveMinimum|outputSchema)"/);
  for (const { inputSchema } of listed.tools) {
    for (const schema of [inputSchema, ...Object.values(inputSchema.properties)]) {
      assert.equal(typeof schema.type, 'string');
      assert.equal(schema.type === 'object', 'properties' in schema);
    }
  }
  const those = (hint) => listed.tools.filter((tool) => tool.annotations[hint]).map((tool) => tool.name).sort().join(' ');
  assert.equal(those('readOnlyHint'), 'getContent get_screen list_sessions read_output scroll_back takeScreenshot wait_for');
  assert.equal(those('destructiveHint'), 'copy_file execute_command persistent_shell sendKey send_input send_mouse session_manager type');
  assert.ok(client.getInstructions().split(/\s+/).length < 120);
});

test('arguments are forgiving, and wrong ones are refused by name', async (t) => {
  const { call } = await startServer(t);
  for (const args of [
    { command: 'echo ok', sessionId: 'a', maxChars: '100', timeout: '5.5' },
    { command: 'echo ok', session_id: null, shell: '', timeout: 0, max_chars: 0, toolCallId: 'x', _meta: {} },
    { request: { command: 'echo ok', session_id: 7 } },
  ]) {
    assert.equal((await call('persistent_shell', args)).output, 'ok');
  }
  assert.equal((await call('getContent', { visible_only: 'true' })).isError, false);
  for (const [tool, args, message] of [
    ['persistent_shell', {}, /needs command/],
    ['persistent_shell', { cmd: 'ls' }, /no argument "cmd".*command, session_id, timeout/],
    ['persistent_shell', { command: 'ls', timeout: -1 }, /timeout must be .*seconds.*not -1/],
    ['persistent_shell', { command: 'ls', timeout: 1e300 }, /timeout must be/],
    ['persistent_shell', { command: ['ls'] }, /command must be a string/],
    ['persistent_shell', { command: 'ls', session_id: 'a\nb' }, /1 to 128 printable/],
    ['session_manager', { action: 'create', cols: 1001 }, /cols must be .* 2 to 1000/],
    ['takeScreenshot', { format: 'gif' }, /one of text, ansi, png, svg/],
    ['sendKey', { key: 'Hyper+x' }, /Hyper/],
    ['wait_for', { regex: '(' }, /not valid/],
    ['wait_for', { regex: '((a{1000}){1000}){1000}' }, /too large/],
    ['read_output', { session_id: 'nope' }, /no session "nope".*a, default, 7/],
    ['nope', {}, /no tool "nope".*persistent_shell/],
  ]) {
    const refused = await call(tool, args);
    assert.equal(refused.isError, true);
    assert.match(refused.text, message);
  }
});

test('a line that is no request gets an error, and the next call works', async (t) => {
  const { child, next, call } = await rawServer(t);
  const nested = `{"jsonrpc":"2.0","id":"deep","method":"ping","params":${'['.repeat(1e5)}${']'.repeat(1e5)}}`;
  const huge = `{"jsonrpc":"2.0","id":"huge","method":"ping","params":{"x":"${'x'.repeat(17 << 20)}"}}`;
  for (const [line, id, code] of [
    ['not json', null, -32700],
    [Buffer.from([0xff, 0xfe]), null, -32700],
    ['{"id":"bare"}', 'bare', -32600],
    ['[]', null, -32600],
    ['{"jsonrpc":"2.0","id":"what","method":"no/such"}', 'what', -32601],
    [nested, 'deep', -32700],
    [huge, null, -32600],
  ]) {
    child.stdin.write(line);
    child.stdin.write('\r\n\n');
    const answer = await next();
    assert.deepEqual([answer.id, answer.error.code], [id, code]);
    assert.match(await call('persistent_shell', { command: 'echo fine' }), /^fine\n/);
  }
});

test('a wait sends progress, and cancelling it leaves the command running', async (t) => {
  const { call, press } = await startServer(t);
  const cancel = new AbortController();
  const progress = [];
  const onprogress = (update) => progress.push(update.progress) === 2 && cancel.abort();
  await assert.rejects(call('persistent_shell', { command: 'echo begun; sleep 100' }, { signal: cancel.signal, onprogress }));
  assert.ok(progress[1] > progress[0]);
  const read = await call('read_output');
  assert.deepEqual([read.output, read.meta.state], ['begun', 'running']);
  assert.equal((await press('Ctrl+C')).meta.exit_code, 130);
});

test('a wait that was abandoned blocks no later call', async (t) => {
  const { run, call, press } = await startServer(t);
  const abandoned = [run('echo begun; sleep 100', { timeout: 100 }), call('wait_for', { text: 'never', timeout: 100 })];
  assert.equal((await call('wait_for', { text: 'begun' })).meta.matched, true);
  await press('Ctrl+C');
  assert.equal((await run('echo next')).output, 'next');
  assert.equal((await Promise.all(abandoned))[0].meta.exit_code, 130);
});

test('--readonly and --tools limit what is listed and what can be called', async (t) => {
  const readonly = await startServer(t, { env: { MCP_TERMINAL_READONLY: '1' } });
  assert.equal((await names(readonly.client)).join(' '), 'getContent get_screen list_sessions read_output scroll_back set_active_session takeScreenshot wait_for');
  for (const tool of ['persistent_shell', 'execute_command', 'type', 'session_manager', 'createSession', 'destroySession', 'startRecording']) {
    assert.match((await readonly.call(tool)).text, /read-only/);
  }
  const core = await startServer(t, { args: ['--tools', 'core'] });
  assert.equal((await names(core.client)).length, 7);
  assert.equal((await core.call('execute_command', { command: 'echo hi' })).output, 'hi');
  const two = await startServer(t, { args: ['--tools=wait_for,getContent'] });
  assert.deepEqual(await names(two.client), ['getContent', 'wait_for']);
  assert.match((await two.run('true')).text, /--tools/);
});

test('sessions are resources that can be listed, read and subscribed to', async (t) => {
  const { client, run } = await startServer(t);
  const session = { session_id: 'a b/c' };
  await run('echo first', session);
  const uri = 'terminal://session/a%20b%2Fc';
  assert.deepEqual((await client.listResources()).resources.map((it) => it.uri), ['terminal://session/default', uri]);
  assert.equal((await client.listResourceTemplates()).resourceTemplates[0].uriTemplate, 'terminal://session/{session_id}');
  const [content] = (await client.readResource({ uri })).contents;
  assert.equal(content.mimeType, 'text/plain');
  assert.match(content.text, /^first$/m);
  await assert.rejects(client.readResource({ uri: 'terminal://session/nope' }), /no session "nope"/);

  await client.subscribeResource({ uri });
  const updated = new Promise((resolve) => client.setNotificationHandler(ResourceUpdatedNotificationSchema, resolve));
  await run('echo second', session);
  assert.equal((await updated).params.uri, uri);
});

test("prompts hold the session's content, and ids complete", async (t) => {
  const { client, run } = await startServer(t);
  await run('echo \'```\'; ls /no/such/place', { session_id: 'build' });
  const { prompts } = await client.listPrompts();
  assert.equal(prompts.length, 3);
  for (const { name } of prompts) {
    const { text } = (await client.getPrompt({ name, arguments: { session_id: 'build' } })).messages[0].content;
    assert.match(text, /\n````\n[^]*No such file[^]*last exit [12].*\n````$/);
  }
  const ref = { type: 'ref/prompt', name: prompts[0].name };
  assert.deepEqual((await client.complete({ ref, argument: { name: 'session_id', value: 'b' } })).completion.values, ['build']);
});

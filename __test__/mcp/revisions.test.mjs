// What only one revision of the protocol has.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { sessionless } from '../support/http.mjs';
import { rawServer } from '../support/processes.mjs';
import { tempDir } from '../support/server.mjs';

const run = (id, command) => ({ jsonrpc: '2.0', id, method: 'tools/call', params: { name: 'persistent_shell', arguments: { command } } });
const cancel = (requestId) => ({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } });

test('a batch runs in order, and its replies come as one', async (t) => {
  const { child, next } = await rawServer(t);
  const post = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  post([cancel('nothing')]);
  post([run('a', 'n=42'), 7, cancel('nothing'), run('b', 'echo $n')]);
  const replies = await next();
  assert.deepEqual(replies.map(({ id }) => String(id)).sort(), ['a', 'b', 'null']);
  assert.match(replies.find(({ id }) => id === 'b').result.content[0].text, /^42\n/);

  post(Array.from({ length: 21 }, (_, id) => run(id, 'echo many')));
  assert.match((await next()).error.message, /1 to 20/);

  post([{ jsonrpc: '2.0', id: 'ping', method: 'ping' }, run('slow', 'sleep 100')]);
  post(cancel('slow'));
  assert.deepEqual((await next()).map(({ id }) => id), ['ping']);
});

test('on 2026-07-28 the roots are asked for by input_required, once', async (t) => {
  const project = tempDir(t);
  const { request } = await rawServer(t, [], { cwd: '/', initialize: false });
  const { params } = sessionless('tools/call', run(1, 'pwd').params).body;
  params._meta['io.modelcontextprotocol/clientCapabilities'] = { roots: {} };
  const { inputRequests, requestState } = (await request('tools/call', params)).result;
  assert.equal(inputRequests.roots.method, 'roots/list');
  const inputResponses = { roots: { roots: [{ uri: pathToFileURL(project).href }] } };
  for (const again of [{ ...params, requestState, inputResponses }, params]) {
    assert.equal((await request('tools/call', again)).result.content[0].text.split('\n')[0], project);
  }
});

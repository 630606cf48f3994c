// Each example, run as its comment says.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { node } from '../support/library.mjs';

test('the agent loop answers a question on its way', async (t) => {
  const { stdout, stderr, code } = await node(t, ['examples/agent-loop.mjs']);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /notes\.txt.*\n\[needs_input\]\nsend: y\n[^]*run: cat notes\.txt\nfinal\n\[idle\]\n$/);
});

test("the menu's tests pass", async (t) => {
  const { stdout, code } = await node(t, ['--test', '--test-reporter=tap', 'examples/menu.test.mjs']);
  assert.equal(code, 0, stdout);
  assert.match(stdout, /^# pass 3$/m);
});

test('the AI SDK runs a command and answers its question', async (t) => {
  const { stdout, stderr, code } = await node(t, ['examples/ai-sdk.mjs']);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^persistent_shell:\nYour name\?\n\[default: waiting for input[^]*send_input:\nHello, Ada\n/);
});

// What a release runs on every platform, so it uses only commands that sh and PowerShell share.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect } from '../support/install.mjs';
import { bin } from '../support/server.mjs';

test('the addon of this platform runs commands on pipes and in a terminal', async (t) => {
  const server = await connect(t, { command: process.execPath, args: [bin, '--headless', '--no-rc'] });

  const once = await server.call('execute_command', { command: 'echo piped; exit 3' });
  assert.deepEqual([once.output, once.meta.exit_code], ['piped', 3]);

  const kept = await server.run('echo typed');
  assert.deepEqual([kept.output, kept.meta.exit_code, kept.meta.state], ['typed', 0, 'idle']);
  assert.match((await server.json('takeScreenshot')).content, /^typed$/m);
});

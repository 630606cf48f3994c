// A program that is ended gets to clean up, and its shell runs nothing more.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { startServer, until } from '../support/server.mjs';

const files = {
  'trap.sh': `trap 'sleep 0.02; : > cleaned' EXIT\nsh -c ': > ready; exec sleep 100'\n: > went-on\n`,
  'handler.cjs': `const write = (name) => require('fs').writeFileSync(name, '');
    process.on('SIGTERM', () => setTimeout(() => process.exit(write('cleaned')), 20));
    setInterval(() => {}, 1000);
    write('ready');`,
};

const WAYS = {
  'its session closes': { end: ({ call }) => call('session_manager', { action: 'close' }) },
  'its session closes around a nested shell': { first: 'bash', end: ({ call }) => call('session_manager', { action: 'close' }) },
  'the client goes': { end: ({ client }) => client.close() },
  'the client goes from a one-shot command': { tool: 'execute_command', end: ({ client }) => client.close() },
};

for (const program of ['bash trap.sh', 'node handler.cjs']) {
  for (const [way, { tool = 'persistent_shell', first, end }] of Object.entries(WAYS)) {
    test(`${program} cleans up when ${way}`, async (t) => {
      const server = await startServer(t, { files });
      const made = () => fs.readdirSync(server.cwd).filter((name) => !(name in files)).sort();
      if (first) await server.run(first);
      const running = server.call(tool, { command: `${program}; : > went-on` }).catch(() => {});
      await until(() => made().includes('ready'));
      await end(server);
      await running;
      assert.deepEqual(made(), ['cleaned', 'ready']);
    });
  }
}

// What `setup` and `doctor` say and do about guards.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { attempt } from '../support/install.mjs';
import { bin, isolatedEnv } from '../support/server.mjs';

const SETTINGS = '.claude/settings.json';

async function setUp(t, dotfiles) {
  const env = isolatedEnv(t, dotfiles);
  const { stdout } = await attempt(process.execPath, [bin, 'setup', '--client', 'cursor'], { env });
  const { args } = JSON.parse(fs.readFileSync(path.join(env.HOME, '.cursor/mcp.json'), 'utf8')).mcpServers['terminal-mcp'];
  return { env, stdout, flags: args.slice(1) };
}

test('a new entry has no flags, and setup says how to apply Claude Code\'s shell rules', async (t) => {
  const { stdout, flags } = await setUp(t, { [SETTINGS]: '{"permissions": {"deny": ["Bash(wreck:*)"]}}' });
  assert.deepEqual(flags, []);
  assert.match(stdout, /put "rules": ".*settings.json" in .*terminal-mcp.config.json/);
});

test('an old entry keeps its flags, and doctor names its guards', async (t) => {
  const old = JSON.stringify({ mcpServers: { 'terminal-mcp': { command: 'terminal-mcp', args: ['--no-rc', '--readonly'] } } });
  const { env, flags } = await setUp(t, { '.cursor/mcp.json': old });
  assert.deepEqual(flags, ['--no-rc', '--readonly']);
  assert.match((await attempt(process.execPath, [bin, 'doctor'], { env })).stdout, /client cursor .*guards: --readonly/);
});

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

test('a new entry masks secrets and takes Claude Code\'s shell rules, and doctor says so', async (t) => {
  const { env, stdout, flags } = await setUp(t, { [SETTINGS]: '{"permissions": {"deny": ["Bash(wreck:*)"]}}' });
  assert.deepEqual(flags, ['--mask-secrets', '--rules', path.join(env.HOME, SETTINGS)]);
  assert.match(stdout, /--mask-secrets hides[^]*--rules applies/);
  const report = (await attempt(process.execPath, [bin, 'doctor', ...flags], { env })).stdout;
  assert.match(report, /guards +on: --rules \(1 deny.*\), --mask-secrets; off: --drop-env/);
  assert.match(report, /client cursor .*guards: --mask-secrets --rules/);
});

test('settings with no shell rules are not named, and an old entry keeps its flags', async (t) => {
  assert.deepEqual((await setUp(t, { [SETTINGS]: '{"permissions": {"deny": ["Read(.env)"]}}' })).flags, ['--mask-secrets']);
  const old = JSON.stringify({ mcpServers: { 'terminal-mcp': { command: 'terminal-mcp', args: ['--no-rc'] } } });
  assert.deepEqual((await setUp(t, { '.cursor/mcp.json': old })).flags, ['--no-rc']);
});

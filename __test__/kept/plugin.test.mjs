// The Claude Code plugin and the registry entry, against the package that they describe.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gate } from '../support/gate.mjs';
import { project } from '../support/kept.mjs';
import { root } from '../support/programs.mjs';
import { bin, defer, until } from '../support/server.mjs';

const read = (file) => JSON.parse(fs.readFileSync(path.join(root, file), 'utf8').replaceAll('${CLAUDE_PLUGIN_ROOT}', root));
const [plugin, entry, manifest] = ['.claude-plugin/plugin.json', 'deploy/server.json', 'package.json'].map(read);

test('names and versions agree, and the package has what the plugin needs', () => {
  const [{ identifier, version }] = entry.packages;
  assert.deepEqual([entry.name, identifier], [manifest.mcpName, manifest.name]);
  assert.deepEqual([plugin.version, entry.version, version], Array(3).fill(manifest.version));
  for (const folder of ['.claude-plugin', path.normalize(plugin.skills)]) assert.ok(manifest.files.includes(folder), folder);
});

test("the plugin's monitor tells of a job that its server left running", async (t) => {
  const here = project(t);
  const [script, ...flags] = plugin.mcpServers.terminal.args;
  assert.equal(path.resolve(script), bin);
  const server = await here.server(flags);
  const monitor = spawn('sh', ['-c', `exec ${plugin.experimental.monitors[0].command}`], { cwd: here.cwd, env: here.env });
  defer(t, () => monitor.kill());
  let printed = '';
  monitor.stdout.on('data', (chunk) => (printed += chunk));
  const pause = gate(t);
  await server.run(`${pause.command}; read -p "Go? "`, { timeout: 0.01 });
  await pause.open();
  await until(() => printed.includes('\n'));
  assert.deepEqual(JSON.parse(printed.split('\n')[0]), { session_id: 'default', state: 'needs_input', exit_code: null });
});

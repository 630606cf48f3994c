// The one test that compiles the addon again. It takes minutes, so `npm test` runs it only by name, as .ci/run does.
import path from 'node:path';
import { test } from 'node:test';
import { gitUrl } from '../support/checkout.mjs';
import { mainJob, succeed, useLibrary } from '../support/install.mjs';
import { needs, root } from '../support/programs.mjs';
import { isolatedEnv, tempDir } from '../support/server.mjs';

test('npm install of a git URL compiles the addon', needs('git'), async (t) => {
  const cwd = tempDir(t, { 'package.json': '{}' });
  // The developer's own environment, for Rust and npm's cache. The target folder saves the dependencies' build.
  const env = { ...process.env, CARGO_TARGET_DIR: path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target') };
  await succeed('npm', ['install', '--prefer-offline', '--loglevel=warn', await gitUrl(t)], { cwd, env });
  await useLibrary({ cwd, env: isolatedEnv(t) });
  await mainJob(t, { command: path.join(cwd, 'node_modules', '.bin', 'terminal-mcp'), env: isolatedEnv(t) });
});

// The other commands and the library, on this platform.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { connect, succeed } from '../support/install.mjs';
import { bareEnv, canFork, cli, start, timeout } from '../support/platform.mjs';
import { root } from '../support/programs.mjs';
import { tempDir } from '../support/server.mjs';
import { done } from '../support/shells.mjs';

test("ls shows a server's session", async (t) => {
  const { run, env } = await start(t);
  done(await run('echo here', { session_id: 'listed' }), 'here');
  const { code, stdout } = await cli(['ls'], { env });
  assert.equal(code, 0);
  assert.match(stdout, /^listed\S* .*idle/m);
});

test('setup writes an entry that starts the server, and removes it', async (t) => {
  const env = { ...bareEnv(t), CLAUDE_CONFIG_DIR: tempDir(t) };
  const servers = () => JSON.parse(fs.readFileSync(path.join(env.CLAUDE_CONFIG_DIR, '.claude.json'), 'utf8')).mcpServers;
  assert.equal((await cli(['setup', '--client', 'claude-code'], { env })).code, 0);
  const { command, args } = servers()['terminal-mcp'];
  const { call } = await connect(t, { command, args, env });
  assert.equal((await call('execute_command', { command: 'echo set-up', timeout })).output, 'set-up');
  assert.equal((await cli(['setup', '--client', 'claude-code', '--uninstall'], { env })).code, 0);
  assert.equal(servers()?.['terminal-mcp'], undefined);
});

test('doctor finds that it works', async (t) => {
  const { code, stdout } = await cli(['doctor', '--no-rc', '--cols=400', '--external=off'], { env: bareEnv(t), cwd: tempDir(t) });
  t.diagnostic(stdout);
  assert.equal(code, 0, stdout);
  if (canFork) assert.match(stdout, /^ok +shell bash /m);
  const line = { win32: /^ok +console /m, darwin: /^ok +waiting programs +the probe passed/m, linux: /^ok +waiting programs/m };
  assert.match(stdout, line[process.platform]);
});

test('the library runs commands', async (t) => {
  const script = `
    const { Terminal, exec } = require(${JSON.stringify(root)});
    (async () => {
      const timeoutMs = ${timeout * 1000};
      const term = await Terminal.open({ rc: false, cols: 400 });
      const typed = await term.run('echo typed', { timeoutMs });
      await term.close();
      const piped = await exec('echo piped; exit 3', { timeoutMs });
      console.log(typed.output, typed.exitCode, piped.stdout.trim(), piped.exitCode);
    })();`;
  assert.equal(await succeed(process.execPath, ['-e', script], { env: bareEnv(t), cwd: tempDir(t) }), 'typed 0 piped 3\n');
});

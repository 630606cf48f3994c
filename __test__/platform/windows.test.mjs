// What is particular to Windows.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { attempt } from '../support/install.mjs';
import { bareEnv, isWindows, start } from '../support/platform.mjs';
import { root } from '../support/programs.mjs';
import { tempDir } from '../support/server.mjs';
import { done, refused } from '../support/shells.mjs';

const only = isWindows ? test : () => {};

only("the system's variables are there though the client passes none", async (t) => {
  const { call, env } = await start(t);
  assert.equal(env.PATHEXT, undefined);
  assert.match((await call('execute_command', { command: '$env:PATHEXT; $env:ComSpec' })).output, /\.EXE.*\n.*cmd\.exe$/i);
});

only('a command that the shell has not been seen to take is never called "not run"', async (t) => {
  const { run } = await start(t);
  done(await run('function global:PSConsoleHostReadLine { Start-Sleep 600 }'), '');
  refused(await run('echo late', { timeout: 1 }), /may have run/);
});

only('a conpty.dll in the project is not loaded, and without ours no terminal starts', async (t) => {
  const copy = tempDir(t);
  const isConsole = (file) => path.basename(file) === 'conpty';
  fs.cpSync(path.join(root, 'npm'), path.join(copy, 'npm'), { recursive: true, filter: (file) => !isConsole(file) });
  const cwd = tempDir(t);
  fs.cpSync(path.join(root, 'npm', 'conpty'), cwd, { recursive: true });
  const script = `
    require(${JSON.stringify(path.join(copy, 'npm'))}).Terminal.open({ shell: 'cmd' }).catch((error) => {
      console.log([error.message, ...process.report.getReport().sharedObjects].join('\\n'));
    });`;
  const { stdout } = await attempt(process.execPath, ['-e', script], { cwd, env: bareEnv(t) });
  assert.match(stdout, /\.node$/m);
  assert.match(stdout, /^conpty.* missing beside the addon/);
  assert.doesNotMatch(stdout, /conpty\.dll$/im);

  const doctor = await attempt(process.execPath, [path.join(copy, 'npm', 'bin.js'), 'doctor'], { cwd });
  assert.match(doctor.stdout, /^FAIL +console .*missing beside the addon/m);
});

only('with --sandbox, every status line says that there is none', async (t) => {
  const { run, client } = await start(t, { args: ['--sandbox'] });
  assert.match(client.getInstructions(), /no sandbox on Windows/);
  for (const word of ['one', 'two']) assert.match(done(await run(`echo ${word}`), word).footer, /NOT sandboxed/);
});

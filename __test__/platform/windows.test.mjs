// What is particular to Windows.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { attempt, connect } from '../support/install.mjs';
import { bareEnv, cli, isWindows, start, timeout } from '../support/platform.mjs';
import { root } from '../support/programs.mjs';
import { bin, defer, tempDir } from '../support/server.mjs';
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

only("a dead listener's file is replaced, though its process id is in use", async (t) => {
  const plant = `const fs = require('fs');
    const folder = process.env.LOCALAPPDATA + '/terminal-mcp/run';
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(folder + '/server-' + process.pid + '.sock', ${JSON.stringify('\\\\.\\pipe\\terminal-mcp-')} + process.pid + '-gone');`;
  const [cwd, env] = [tempDir(t, { 'plant.js': plant }), bareEnv(t)];
  const { run } = await connect(t, { command: process.execPath, args: ['--require', './plant.js', bin, '--headless', '--shell=cmd'], env, cwd });
  await run('echo up', { session_id: 'replaced', timeout });
  assert.match((await cli(['ls'], { env })).stdout, /^replaced/m);
});

const UNCONFINED = /NOT sandboxed|no sandbox on Windows/;

only('with --sandbox, every status line says that there is none', async (t) => {
  const { run, call, client } = await start(t, { args: ['--sandbox'] });
  assert.match(client.getInstructions(), UNCONFINED);
  for (const word of ['one', 'two']) assert.match(done(await run(`echo ${word}`), word).footer, UNCONFINED);
  assert.match((await call('execute_command', { command: 'echo once' })).footer, UNCONFINED);
  assert.match((await call('type', { text: 'echo typed' })).text, UNCONFINED);
});

only('with --sandbox, so do the command line and the library', async (t) => {
  const place = { cwd: tempDir(t), env: { ...bareEnv(t), CLAUDE_CONFIG_DIR: tempDir(t) } };
  defer(t, () => cli(['close', '-s', 'open'], place));
  const entry = { command: process.execPath, args: [bin, '--sandbox'] };
  fs.writeFileSync(path.join(place.env.CLAUDE_CONFIG_DIR, '.claude.json'), JSON.stringify({ mcpServers: { 'terminal-mcp': entry } }));
  for (const args of [
    ['--headless', '--sandbox'],
    ['run', '--sandbox', '-s', 'open', `--timeout=${timeout}`, 'echo hi'],
    ['config', '--sandbox'],
  ]) {
    const { stdout, stderr } = await cli(args, place);
    assert.match(stdout + stderr, UNCONFINED, `${args[0]}: ${stdout}${stderr}`);
  }
  assert.match((await cli(['doctor', '--no-rc', '--cols=400'], place)).stdout, /guards: --sandbox \(NOT sandboxed/);
  for (const use of [
    `Terminal.open({ sandbox: true, shell: 'cmd' }).then((term) => term.close())`,
    `exec('echo hi', { sandbox: true, shell: 'cmd' })`,
    'serve({ sandbox: true })',
  ]) {
    const script = `const { Terminal, exec, serve } = require(${JSON.stringify(root)}); ${use}`;
    assert.match((await attempt(process.execPath, ['-e', script], place)).stderr, UNCONFINED, use);
  }
});

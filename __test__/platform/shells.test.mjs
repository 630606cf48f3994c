// The main job, in each of this platform's shells.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { forEachShell, isAlive, isWindows, start, timeout } from '../support/platform.mjs';
import { tempDir, until } from '../support/server.mjs';
import { done, inState, runCases } from '../support/shells.mjs';

const FILES = {
  'exit.js': 'console.log("failing"); process.exit(7);',
  'noisy.js': 'console.error("progress");',
  'gaps.js': 'console.log("one\\n\\n\\n\\ntwo");',
  'stay.js': 'require("fs").writeFileSync("pid", String(process.pid)); console.log("staying"); setInterval(() => {}, 1000);',
  'süb 日本/file': '',
  "it's/file": '',
};

/** cmd has no hooks, so it gives no exit code. */
const ended = (shell, reply, output, code) => (shell.family === 'cmd' ? inState(reply, 'idle', output) : done(reply, output, code));

/** A case in which the shell starts a program. */
const forking = (body) => (server, shell, t) => (shell.canFork ? body(server, shell) : t.skip('needs fork'));

const IN_A_SESSION = {
  'the first command': async ({ run }, shell) => ended(shell, await run('echo one'), 'one'),
  "a program's exit code": forking(async ({ run }, shell) => ended(shell, await run('node exit.js'), 'failing', 7)),
  'redirected stderr is no failure': forking(async ({ run }, shell) => ended(shell, await run('node noisy.js 2>&1'), /progress/)),
  "the shell's own failure": async ({ run }, shell) => {
    // After a failure the hooks start stty.
    if (!shell.canFork) await run('__tmcp_mend_terminal() { :; }');
    ended(shell, await run('cd missing'), /./, 1);
  },
  'blank lines are output, and no full screen': forking(async ({ run }, shell) => ended(shell, await run('node gaps.js'), 'one\n\n\n\ntwo')),
  'two lines both run': async ({ run }, shell) => ended(shell, await run('echo one\necho two'), /^one$[^]*^two$/m),
  'text that is not ASCII': async ({ run }, shell) => ended(shell, await run('echo héllo日本'), /^héllo日 ?本$/),
  'a variable lasts': async ({ run }, shell) => {
    await run(shell.say({ sh: 'kept=42', pwsh: '$kept = 42', cmd: 'set kept=42' }));
    ended(shell, await run(shell.family === 'cmd' ? 'echo %kept%' : 'echo $kept'), '42');
  },
  cd: async ({ run, cwd }, shell) => {
    const reply = await run('cd "süb 日本"');
    if (shell.family !== 'cmd') assert.equal(reply.meta.cwd, path.join(cwd, 'süb 日本'));
    assert.doesNotMatch(reply.footer, /deleted/);
    await run('echo here > made');
    assert.ok(fs.existsSync(path.join(cwd, 'süb 日本', 'made')));
    await run('cd ..');
  },
  "a call's cwd": async ({ run, cwd }, shell) => {
    ended(shell, await run('echo here > made', { cwd: "it's" }));
    assert.ok(fs.existsSync(path.join(cwd, "it's", 'made')));
    await run('cd ..');
  },
  'a question': async ({ run, send }, shell) => {
    const ask = shell.say({ sh: 'printf "Name: "; read name', pwsh: '$name = Read-Host Name', cmd: 'set /p name=Name: ' });
    inState(await run(ask), 'needs_input', /Name:$/);
    inState(await send('Ada', { timeout }), 'idle');
    ended(shell, await run(shell.family === 'cmd' ? 'echo %name%' : 'echo $name'), 'Ada');
  },
  'a password': async ({ run, send }, shell) => {
    if (shell.family === 'cmd') return inState(await run('set /p word=Password: '), 'needs_password') && send('x', { timeout });
    const ask = shell.say({
      sh: 'read -sp "Password: " word; echo "${#word} letters"',
      pwsh: '$word = Read-Host Password -AsSecureString; "$($word.Length) letters"',
    });
    const asked = inState(await run(ask), 'needs_password');
    assert.match(asked.footer, /bin\.js'? attach /);
    assert.doesNotMatch(done(await send('hunter2', { timeout }), /7 letters/).text, /hunter2/);
  },
  'KILL ends the program in front, and not the session': forking(async ({ run, call }, shell) => {
    inState(await run('node stay.js', { until: 'staying' }), 'running', /staying/);
    await call('session_manager', { action: 'signal', session_id: 'default', signal: 'KILL' });
    inState(await call('wait_for', { session_id: 'default', timeout }), 'idle');
    ended(shell, await run('echo alive'), 'alive');
  }),
  'close ends the children': forking(async ({ run, call, cwd }) => {
    inState(await run('node stay.js', { until: 'staying' }), 'running', /staying/);
    const pid = Number(fs.readFileSync(path.join(cwd, 'pid'), 'utf8'));
    assert.ok(isAlive(pid));
    await call('session_manager', { action: 'close', session_id: 'default' });
    await until(() => !isAlive(pid));
  }),
  'exit ends the session with its code': async ({ run }) => {
    const { meta } = await run('exit 5');
    assert.deepEqual([meta.state, meta.exit_code], ['ended', 5]);
  },
};

function once(reply, output, code = 0) {
  // MSYS2 warns about any Windows that it does not know.
  assert.deepEqual([reply.output.replace(/^Cygwin WARNING:[^]*?\n\n/, ''), reply.meta.exit_code], [output, code], reply.text);
}

const ONE_SHOT = {
  "a program's exit code": forking(async ({ exec }) => once(await exec('node exit.js'), 'failing', 7)),
  'text that is not ASCII': async ({ exec }) => once(await exec('echo héllo日本'), 'héllo日本'),
  'redirected stderr is no failure': forking(async ({ exec }) => assert.equal((await exec('node noisy.js 2>&1')).meta.exit_code, 0)),
  'quotes and signs': forking(async ({ exec }) => once(await exec(`node -p "'a & b ^ c' + 1"`), 'a & b ^ c1')),
  'two lines both run': async ({ exec }) => once(await exec('echo one\necho two\nexit 7'), 'one\ntwo', 7),
  'a command too long for an argument': async ({ exec }, shell) => {
    const comment = `${shell.family === 'cmd' ? 'rem' : '#'} ${'x'.repeat(4000)}\n`;
    once(await exec(`${comment.repeat(40)}echo end`), 'end');
  },
};

forEachShell('a session', async (t, shell) => {
  await runCases(t, await start(t, { shell, cwd: tempDir(t, FILES) }), IN_A_SESSION, shell);
});

forEachShell('execute_command', async (t, shell) => {
  const server = await start(t, { shell, cwd: tempDir(t, FILES) });
  await runCases(t, { ...server, exec: (command) => server.call('execute_command', { command }) }, ONE_SHOT, shell);
});

forEachShell("a session's own command runs whole, however many lines it has", async (t, shell) => {
  const { call } = await start(t, { shell });
  const comment = `${shell.family === 'cmd' ? 'rem' : '#'} ${'x'.repeat(4000)}\n`;
  for (const [session_id, filler] of Object.entries({ short: '', long: comment.repeat(40) })) {
    await call('session_manager', { action: 'create', session_id, command: `echo one\n${filler}exit 7` });
    const { meta, text } = await call('wait_for', { session_id });
    assert.deepEqual([meta.state, meta.exit_code], ['ended', 7], text);
  }
});

test('with no flags the usual shell runs, and the model is told if that is PowerShell', async (t) => {
  const { run, client, json } = await start(t);
  done(await run('echo typed'), 'typed');
  assert.match((await json('takeScreenshot')).content, /^typed$/m);
  assert.equal(/The shell is PowerShell\./.test(client.getInstructions()), isWindows);
});

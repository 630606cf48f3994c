// Settings, guards, targets and programs that draw, on this platform.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { succeed } from '../support/install.mjs';
import { bareEnv, cli, forEachShell, isWindows, start, timeout } from '../support/platform.mjs';
import { root } from '../support/programs.mjs';
import { defer, tempDir, until } from '../support/server.mjs';
import { done, inState, refused } from '../support/shells.mjs';

const SECRET = 'Zq7-k29Xv-Lm48Tw';

test("the user's settings are found in the platform's folder, and a project's add to them", async (t) => {
  const settings = tempDir(t, { 'terminal-mcp/config.json': '{\r\n  "rules": { "deny": ["echo mine"] } // a comment\r\n}\r\n' });
  const env = { ...bareEnv(t), [isWindows ? 'APPDATA' : 'XDG_CONFIG_HOME']: settings };
  const { run } = await start(t, { env, cwd: tempDir(t, { '.terminal-mcp.json': '{ "rules": { "deny": ["echo theirs"] } }' }) });
  for (const word of ['mine', 'theirs']) assert.equal((await run(`echo ${word}`)).meta.error_code, 'DENIED');
  done(await run('echo other'), 'other');
});

forEachShell('the built-in rules know the home folder and the project by their paths here', async (t, shell) => {
  const place = { env: bareEnv(t), cwd: tempDir(t, { '.git/HEAD': '' }) };
  const remove = shell.say({ sh: 'rm -rf', pwsh: 'Remove-Item -Recurse -Force', cmd: 'rd /s /q' });
  const verdict = async (target) => (await cli(['rules', '--shell', shell.name, `${remove} ${target}`], place)).stdout;
  const quoted = (folder) => (shell.family === 'sh' ? `'${folder}'` : `"${folder}"`);
  const home = shell.say({ sh: '~', pwsh: '$env:USERPROFILE', cmd: '%USERPROFILE%' });
  for (const target of [home, quoted(place.env.HOME ?? place.env.USERPROFILE), quoted(place.cwd), '.git']) {
    assert.match(await verdict(target), /builtin:delete/, target);
  }
  assert.match(await verdict(quoted(path.join(place.cwd, 'dist'))), /^allow/);
});

forEachShell('secrets from a variable and from a file are masked', async (t, shell) => {
  const cwd = tempDir(t, { '.env': `FILE_TOKEN=${SECRET}-file\r\n`, plain: `${SECRET}-file\n` });
  const { run, call } = await start(t, { shell, cwd, env: { ...bareEnv(t), API_TOKEN: `env-${SECRET}` } });
  const show = shell.say({ sh: 'echo $API_TOKEN', pwsh: '$env:API_TOKEN', cmd: 'echo %API_TOKEN%' });
  inState(await run(show), 'idle', '<secret:API_TOKEN>');
  inState(await run(shell.say({ sh: 'read -r line <plain; echo $line', pwsh: 'Get-Content plain', cmd: 'type plain' })), 'idle', '<secret:FILE_TOKEN>');
  assert.doesNotMatch((await call('get_screen')).text, new RegExp(SECRET));
  assert.match((await call('execute_command', { command: show })).output, /^<secret:API_TOKEN>$/m);
});

forEachShell('a command is refused once if someone else has changed the directory', async (t, shell) => {
  const place = { env: bareEnv(t), cwd: tempDir(t, { 'other/file': '' }) };
  defer(t, () => cli(['close', '-s', 'both'], place));
  const [ours, theirs] = [await start(t, { shell, ...place }), await start(t, { shell, ...place })];
  const session = { session_id: 'both', keep: true };
  done(await ours.run('echo first', session), 'first');
  done(await theirs.run('cd other', session), '');
  refused(await ours.run('echo stray > made', session), /directory/);
  assert.deepEqual(fs.readdirSync(path.join(place.cwd, 'other')), ['file']);
  done(await ours.run('echo again', session), 'again');
}, ['sh', 'pwsh']);

forEachShell('a copy says which shells can do it', async (t, shell) => {
  const { run, call, cwd } = await start(t, { shell, cwd: tempDir(t, { sent: 'text' }) });
  await run('echo ready');
  refused(await call('copy_file', { direction: 'upload', local: 'sent', remote: 'there' }), /bash/);
  assert.deepEqual(fs.readdirSync(cwd), ['sent']);
}, ['pwsh', 'cmd']);

// It reads keys all the time, as coding agents do, and says in its title how it stands.
const AGENT = `const fs = require('fs');
process.stdin.setRawMode(true).on('data', () => process.exit());
const title = (text) => fs.writeSync(1, '\\x1b]0;' + text + '\\x07');
let frame = 0;
console.log('thinking');
const timer = setInterval(() => {
  if (!fs.existsSync('ask')) return title('⠋⠙⠹⠸'[frame++ % 4] + ' agent');
  clearInterval(timer);
  title('Action Required');
}, 80);`;

test("an agent's title tells work from a question", async (t) => {
  const { run, call, cwd } = await start(t, { cwd: tempDir(t, { 'agent.js': AGENT }) });
  await run('node agent.js', { until: 'thinking' });
  const look = async () => (await call('wait_for', { session_id: 'default', timeout: 0.5 })).meta;
  await until(async () => look().then(({ state, title }) => state === 'running' && /agent$/.test(title)));
  fs.writeFileSync(path.join(cwd, 'ask'), '');
  await until(async () => look().then(({ state, title }) => state === 'needs_input' && title === 'Action Required'));
});

test('a locator finds coloured text, and its recording becomes a GIF', async (t) => {
  const cwd = tempDir(t, { 'menu.js': 'console.log("Save \\x1b[31mSave\\x1b[0m")' });
  const script = `
    const { Terminal, render } = require(${JSON.stringify(root)});
    (async () => {
      const term = await Terminal.open({ rc: false, cols: 400, rows: 8 });
      const recording = await term.record({ outputDir: '.' });
      await term.run('node menu.js', { timeoutMs: ${timeout * 1000} });
      const red = term.locator('Save', { fg: 'red' });
      await red.waitFor();
      console.log(term.locator('Save').count(), ...red.all().map((match) => match.x));
      await render((await recording.stop()).path, 'menu.gif');
      await term.close();
    })();`;
  assert.equal(await succeed(process.execPath, ['-e', script], { env: bareEnv(t), cwd }), '2 5\n');
  assert.equal(fs.readFileSync(path.join(cwd, 'menu.gif'), 'latin1').slice(0, 6), 'GIF89a');
});

// The command line's input reaches the session that was meant, and its exit code is that of the command meant.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { SSH, farHost, suspend } from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { gave, project } from '../support/kept.mjs';
import { needs } from '../support/programs.mjs';
import { bin, until } from '../support/server.mjs';
import { done, refused } from '../support/shells.mjs';

const ids = async (server) => (await server.json('list_sessions')).sessions.map((row) => row.session_id);

test('the project is the nearest folder with sessions, up to the git root', async (t) => {
  const here = project(t, { files: { 'sub/deep/file': '', 'repo/.git/HEAD': '', 'repo/a/file': '', 'repo/b/file': '' } });
  const from = (dir, ...args) => here.cliWith({ dir }, ...args);
  gave(await here.cli('run', 'read -s word; echo "<$word>"; false'), 0, /waiting/);
  gave(await from('sub/deep', 'send', 'pass>word', '--timeout', '30'), 1);
  gave(await from('sub', 'wait'), 1);
  gave(await from('repo/a', 'run', 'x=repo; pwd'), 0, /repo\/a\n.*new session/);
  gave(await from('repo/b', 'run', 'echo $x'), 0, /^repo\n/);
  assert.deepEqual((await here.ls()).map((row) => row.project), [here.cwd, path.join(here.cwd, 'repo')]);
});

test('only run creates a session, or a fresh shell', async (t) => {
  const here = project(t);
  const others = [['send', 'pass>word'], ['keys', 'Enter'], ['wait'], ['read'], ['screen'], ['history']];
  for (const result of await Promise.all(others.map((args) => here.cli(...args)))) gave(result, 125, /no session "default".*terminal-mcp run/);
  assert.deepEqual(here.hosts(), []);
  gave(await here.cli('run', 'exit 3'), 3);
  gave(await here.cli('send', 'pass>word'), 125);
  assert.deepEqual(fs.readdirSync(here.cwd), []);
});

test("wait gives the code of the command that was left, whatever another client has run since", async (t) => {
  const [here, pause] = [project(t), gate(t)];
  const server = await here.server();
  gave(await here.cli('run', `${pause.command}; (exit 4)`, '--timeout', '0.05'), 124);
  await pause.open();
  await here.untilState('default', 'idle');
  done(await server.run('true'));
  gave(await here.cli('read'), 0);
  await server.run('sleep 600', { timeout: 0.05 });
  gave(await here.cli('wait'), 4, /command 1 exited 4/);
  gave(await here.cli('wait', '--timeout', '0.05'), 124);
});

test("the command line uses a live server's sessions, and an id is listed once", async (t) => {
  const here = project(t, { files: { 'sub/file': '' } });
  const [first, second] = await Promise.all([here.server(), here.server()]);
  await first.run('x=dev', { session_id: 'dev' });
  gave(await here.cliWith({ dir: 'sub' }, 'run', '-s', 'dev', 'echo $x; read y'), 0, /^dev\n/);
  gave(await here.cli('send', '-s', 'dev', 'yes', '--timeout', '30'), 0);
  gave(await here.cli('read', '-s', 'dev'), 0, /nothing new/);
  done(await first.run('echo $y', { session_id: 'dev' }), 'yes');
  gave(await here.cli('close', '-s', 'dev'), 0);
  gave(await here.cli('run', '-s', 'dev', 'echo $PPID'), 0, new RegExp(`^${first.pid}\n`));

  await Promise.all([first.run('x=first'), second.run('x=second')]);
  gave(await here.cli('run', 'echo $x'), 125, new RegExp(`Several servers.*-s default@${second.pid}`));
  gave(await here.cli('run', '-s', `default@${second.pid}`, 'echo $x'), 0, /^second\n/);
  gave(await here.cli('run', 'echo $x; cat'), 0, /^second\n/);
  assert.deepEqual(here.hosts(), []);
  await second.client.close();
  gave(await here.cli('send', 'touch typed'), 125, /that you used has ended/);

  await (await here.server(['--keep'])).run('true');
  assert.deepEqual(await ids(first), ['dev', 'default']);
  gave(await project(t, { env: here.env }).cli('wait', '-s', 'dev'), 125, /no session/);
});

test('data on stdin is passed on with --stdin, and refused without', async (t) => {
  const here = project(t, { files: { config: 'old' } });
  const config = () => fs.readFileSync(path.join(here.cwd, 'config'));
  for (const command of ['run', 'send']) gave(await here.cliWith({ input: 'new\n' }, command, 'cat > config'), 125, /--stdin.*Nothing was run/s);
  assert.equal(String(config()), 'old');
  gave(await here.cliWith({ input: '' }, 'run', 'read -r line; echo "<$line>"'), 0, /waiting/);
  gave(await here.cliWith({ input: 'a $b\r\n' }, 'send', '--stdin', '--timeout', '30'), 0, /^<a \$b>\n\[/);
});

test('a pipeline that has yet to write is refused too', { skip: process.platform !== 'linux' }, async (t) => {
  const { cwd, env } = project(t, { files: { config: 'old' } });
  const bash = (script) => spawnSync('bash', ['-c', script, process.execPath, bin], { cwd, env, encoding: 'utf8' });
  const slow = 'until [ -e go ]; do sleep 0.02; done';
  assert.match(bash(`${slow} | { "$0" "$1" run 'cat > config'; touch go; }`).stderr, /--stdin.*Nothing was run/s);
  assert.equal(fs.readFileSync(path.join(cwd, 'config'), 'utf8'), 'old');
  // A caller that holds the other end itself, as an agent's shell tool may.
  assert.match(bash('mkfifo held; exec 3<> held 4> held; "$0" "$1" run "echo ran" < held 3>&- 4>&-; true').stdout, /^ran\n/);
});

test("a kept session has the umask of whoever made it, not the host's", async (t) => {
  const { cwd, env } = project(t);
  for (const mask of ['0022', '0077', '0002']) {
    const script = `umask ${mask}; exec "$0" "$1" run -s ${mask} umask`;
    assert.equal(spawnSync('sh', ['-c', script, process.execPath, bin], { cwd, env, encoding: 'utf8' }).stdout.split('\n')[0], mask);
  }
});

const BYTES = Buffer.from(Array.from({ length: 70_000 }, (_, n) => (n * 7) % 256));
for (const shell of ['bash', 'zsh', 'dash', 'fish']) {
  test(`run --stdin gives ${shell} every byte, and history the plain command`, needs(shell), async (t) => {
    const here = project(t, { files: { 'sub/file': '' } });
    gave(await here.cli('run', '--shell', shell, 'true'), 0);
    gave(await here.cliWith({ input: BYTES }, 'run', '--stdin', '--cwd', 'sub', 'cat > copy; false # note'), 1);
    assert.deepEqual(fs.readFileSync(path.join(here.cwd, 'sub/copy')), BYTES);
    gave(await here.cliWith({ input: '' }, 'run', '--stdin', 'wc -c'), 0, /^ *0\n/);
    gave(await here.cli('history'), 0, /: cat > copy; false # note\n/);
  });
}

test('run --stdin reaches another host, and the rules read what a shell would', SSH, async (t) => {
  const [here, host] = [project(t, { files: { 'rules.json': '{ "deny": ["touch *"] }' } }), await farHost(t)];
  gave(await here.cliWith({ input: 'touch denied\n' }, 'run', '--rules', 'rules.json', '--stdin', 'sh'), 125, /touch/);
  await here.cli('run', '-s', 'far', host.login);
  gave(await here.cliWith({ input: BYTES }, 'run', '-s', 'far', '--stdin', `cat > ${here.cwd}/copy; printenv WHERE`), 0, /^far\n/);
  assert.deepEqual(fs.readFileSync(path.join(here.cwd, 'copy')), BYTES);
  assert.ok(!fs.existsSync(path.join(here.cwd, 'denied')));
});

test('read --raw prints all of the output and nothing else', async (t) => {
  const { cli } = project(t);
  await cli('run', 'seq 5000');
  const expected = Array.from({ length: 5000 }, (_, n) => `${n + 1}\n`).join('');
  assert.deepEqual(await cli('read', '--raw', '--command-id', '1'), { code: 0, stdout: expected, stderr: '' });
  assert.deepEqual(await cli('read', '--raw'), { code: 0, stdout: '', stderr: '' });
});

test('each command has only its own flags', async (t) => {
  const { cli } = project(t);
  const flags = async (name) => (await cli(name, '--help')).stdout.match(/(?<=^ +(?:-\w, )?--)[a-z-]+/gm).sort();
  assert.deepEqual(await flags('close'), ['cwd', 'help', 'json', 'session']);
  assert.deepEqual(await flags('history'), ['cwd', 'help', 'json', 'max-chars', 'session']);
  assert.ok((await flags('run')).includes('timeout') && !(await flags('run')).includes('sandbox'));
  gave(await cli('send', 'y', '--record'), 125, /does not take --record/);
  gave(await cli('read', '--timeout', '1'), 125, /does not take --timeout/);
  gave(await cli('get', 'a', 'b', '--timeout', '1'), 125, /no session/);
  gave(await cli('run', '--bad'), 125);
  gave(await cli('attach', 'run', '--bad'), 2);
});

const ENDINGS = {
  expires: (here) => until(() => here.hosts().length === 0),
  'loses its host': (here) => here.kill(here.hosts()[0]),
  'is closed by the command line': (here) => here.cli('close'),
  'loses its shell': async (here) => here.kill((await here.ls())[0].pid),
};
for (const [name, end] of Object.entries(ENDINGS)) {
  test(`a session that ${name} under a REPL refuses the next input once, whoever has read it since`, async (t) => {
    const here = project(t);
    const first = await here.server(['--keep', '--keep-for', name === 'expires' ? '2' : '0']);
    await first.run('cat');
    await first.client.close();
    await end(here);
    if (name !== 'loses its shell') await (await here.server()).call('read_output');
    const second = await here.server();
    refused(await second.send('pass>word'), /Nothing was|not run/);
    assert.deepEqual(fs.readdirSync(here.cwd), []);
    done(await second.run('echo again'), 'again');
  });
}

test('an answer with no -s does not run in default while another session asks', async (t) => {
  const here = project(t);
  await here.cli('run', 'true');
  await here.cli('run', '-s', 'login', 'read -sp "Password: " answer; echo ${#answer}');
  gave(await here.cli('send', 'pass>word'), 125, /"login" is waiting.*Nothing was typed.*-s/s);
  gave(await here.cli('send', '-s', 'login', 'pass>word'), 0, /^9$/m);
  gave(await here.cli('send', 'ls'), 0, /^\[default: idle/);
});

test("the command line's answer does not reach a shell that a server has put in its program's place", async (t) => {
  const here = project(t);
  const server = await here.server(['--keep']);
  await here.cli('run', 'cat');
  await server.call('session_manager', { action: 'close' });
  done(await server.run('true'));
  gave(await here.cli('send', 'pass>word'), 125, /has ended/);
  gave(await here.cli('run', 'ls; cat'), 0, /^\[/);
  // Its own close is no news to it.
  await here.cli('close');
  gave(await here.cli('run', 'true'), 0);
});

test('a job that took its shell with it refuses the next command, and says what goes on', async (t) => {
  const [here, pause] = [project(t), gate(t)];
  await here.cli('run', `${pause.command}; exit 3`, '--timeout', '0.05');
  await pause.open();
  await here.untilState('default', 'ended');
  gave(await here.cli('run', 'true'), 125, /exit code 3.*send it again, it goes to a fresh shell/s);
  gave(await here.cli('run', 'true'), 0, /fresh shell/);
});

test('calls that were sent together to a lost session are all refused', async (t) => {
  const here = project(t);
  const server = await here.server(['--keep']);
  await server.run('cat');
  await here.kill(here.hosts()[0]);
  const resume = suspend(t, server.pid);
  const sent = [server.send('one>file'), server.send('two>file')];
  await new Promise(setImmediate);
  resume();
  for (const reply of await Promise.all(sent)) refused(reply, /was lost/);
  done(await server.run('ls'), '');
});

test("the command line's advice names its own commands", async (t) => {
  const here = project(t);
  const { stdout } = await here.cli('run', 'seq 5000');
  const [, from, read] = stdout.match(/(\d+)\n\[… \d+ lines left out; `(read [^`]*)`/);
  gave(await here.cli(...read.split(' ')), 0, new RegExp(`^${Number(from) + 1}\n`));
  gave(await here.cli('run', 'sleep 600', '--timeout', '0.05'), 124, /`wait`, `read` or `keys Ctrl\+C`/);
  gave(await here.cli('run', 'true', '--timeout', '0.05'), 125, /Wait for it \(`wait`\)/);
});

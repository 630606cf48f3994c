// `ls` and `attach`: a person steps into an agent's terminal.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { commandLine, machine } from '../support/person.mjs';
import { find, needs } from '../support/programs.mjs';

const LEAVE = '\x1d';
const SMALL = ['--cols', '60', '--rows', '12'];

async function attached(t, { server = SMALL, attach = [], before = 'echo earlier', window } = {}) {
  const here = machine(t);
  const [person, agent] = await Promise.all([here.terminal(window), here.server(...server)]);
  await (server.includes('--readonly') ? agent.call('getContent') : agent.run(before));
  await person.enter(`${commandLine('attach', 'default', ...attach)}; echo "code $?"`);
  await person.sees(/Ctrl\+\] leaves default@/);
  return { here, person, agent };
}

test('ls lists the sessions of every server, with names kept harmless', async (t) => {
  const here = machine(t);
  assert.match((await here.cli('ls')).stderr, /No sessions/);
  const [one, two] = await Promise.all([here.server(), here.server()]);
  await one.run("mkdir $'a\\e[31m'; cd a*");
  await two.run('cat');
  const rows = Object.fromEntries((await here.ls()).map((row) => [row.address, [row.state, row.foreground]]));
  assert.deepEqual(rows, { [`default@${one.pid}`]: ['idle', 'bash'], [`default@${two.pid}`]: ['needs_input', 'cat'] });
  const { stdout } = await here.cli('ls');
  assert.match(stdout, /^ID +KIND +STATE +PROGRAM +DIRECTORY$/m);
  assert.match(stdout, new RegExp(`^default@${two.pid} +pty +needs_input +cat +${here.cwd}$`, 'm'));
  assert.doesNotMatch(stdout, /\x1b/);

  assert.match((await here.cli('attach', 'default')).stderr, /Several servers .* default@\d+, default@\d+/);
  assert.match((await here.cli('attach', 'other')).stderr, /no session "other"\. The sessions are: default@/);
});

test('attach shows the screen, streams, types, and gives the window back', async (t) => {
  const { person, agent } = await attached(t);
  await person.sees(/^mine> echo earlier\nearlier\nmine>/);
  await agent.run('echo later');
  await person.sees(/^later$/m);
  await person.enter('sum=$((2 + 2)); echo typed-$sum');
  await person.sees(/^typed-4\nmine>/m);
  assert.equal((await agent.run('echo $sum')).output, '4');
  await person.type(LEAVE);
  await person.sees(/^outer> .*attach[^]*which goes on\.\ncode 0\nouter>$/);
  assert.equal((await agent.run('stty size')).output, '12 60');
});

for (const [shell, id] of [
  ['bash', 'default'],
  ['bash', "-it's $(a) \\ b!@1"],
  ['fish', "it's \\\\ $x"],
]) {
  test(`the password reply's command reaches ${id} from ${shell}`, needs(shell), async (t) => {
    const here = machine(t);
    const [person, agent, rival] = await Promise.all([here.terminal(), here.server(), here.server()]);
    await rival.run('true', { session_id: id });
    const asked = await agent.run('read -sp "Password: " p; echo "length ${#p}"', { session_id: id });
    fs.writeFileSync(path.join(here.cwd, 'join'), /type it after: (.*)\]$/.exec(asked.footer)[1]);
    await person.enter(`${find(shell)} join`);
    await person.sees(/^Password:/m);
    await person.enter('hunter2');
    const done = await agent.call('wait_for', { text: 'length 7', session_id: id });
    assert.equal(done.meta.matched, true);
    assert.doesNotMatch(done.text + (await agent.call('getContent', { session_id: id })).text, /hunter2/);
  });
}

for (const [why, options] of [
  ['--watch', { attach: ['--watch'] }],
  ['--readonly', { attach: ['--readonly'] }],
  ['a read-only server', { server: ['--readonly', ...SMALL] }],
]) {
  test(`with ${why} nothing is typed`, async (t) => {
    const { person, agent } = await attached(t, options);
    await person.sees(/watching only/);
    await person.type(`intruder${LEAVE}`);
    await person.sees(/code 0/);
    assert.doesNotMatch((await agent.call('getContent')).text, /intruder/);
  });
}

test('a query is answered once, and not by the attached terminal', async (t) => {
  const { person, agent } = await attached(t);
  await agent.run(`stty -echo; printf '\\e[5nasked\\n'; read -r line; stty echo; echo "got \${line//$'\\e'/^}"`);
  await person.sees(/^asked$/m);
  await person.enter('.');
  await person.sees(/^got \^\[0n\.$/m);
});

test('a small window follows the cursor, and a resize shows the rest', async (t) => {
  const { person } = await attached(t, { server: [], before: 'seq 30', window: { cols: 80, rows: 10 } });
  await person.sees(/^23\n[^]*30\nmine>\n.*showing part of 120x40$/);
  await person.resize(130, 45);
  await person.sees(/^mine> seq 30\n1\n[^]*30\nmine>\n+ Ctrl\+\] leaves default@\d+$/);
});

test('a full-screen program is joined as it stands, with its keys', needs('vim'), async (t) => {
  const { here, person } = await attached(t, { before: 'seq 3 > f; vim -u NONE -N f' });
  await person.sees(/^1\n2\n3\n~/);
  await person.call('sendKey', { key: 'ArrowDown d d : x Enter', timeout: 0 });
  await person.sees(/mine>\n/);
  assert.equal(fs.readFileSync(path.join(here.cwd, 'f'), 'utf8'), '1\n3\n');
});

test("when the session ends, attach leaves its last screen and exits with its code", async (t) => {
  const { person, agent } = await attached(t);
  await agent.run('echo farewell; exit 9');
  await person.sees(/^farewell\n[^]*exit code 9\.\ncode 9\nouter>$/m);
});

test('when the server is killed, attach says so', async (t) => {
  const { person, agent } = await attached(t);
  process.kill(agent.pid, 'SIGKILL');
  await person.sees(/^outer> [^]*The session is gone.*\ncode 1\nouter>$/);
});

test('a shared terminal can be joined, but not from itself', async (t) => {
  const here = machine(t);
  const [owner, guest] = await Promise.all([here.terminal(), here.terminal()]);
  const { id } = await owner.share();
  await guest.enter(commandLine('attach', id));
  await guest.sees(/^mine>$/);
  await guest.enter(commandLine('attach', id));
  await owner.sees(/Attach to it from another/);
});

test('PageUp scrolls back to before attach began, and typing returns', async (t) => {
  const { person, agent } = await attached(t, { before: 'seq -f line-%g 100' });
  await person.sees(/line-100\nmine>\n[^]*PageUp scrolls back$/);
  await person.call('sendKey', { key: 'PageUp', timeout: 0 });
  await person.sees(/^line-44\n[^]*line-72\n Row 45 of 102/);
  await agent.run('echo meanwhile');
  await person.call('sendKey', { key: 'Home', timeout: 0 });
  await person.sees(/^mine> seq -f line-%g 100\nline-1\n[^]*Row 1 of 102/);
  await person.enter('echo typed-$((1 + 1))');
  await person.sees(/^meanwhile\nmine> echo typed-\$\(\(1 \+ 1\)\)\ntyped-2$/m);
});

test('scrollback has its colours', async (t) => {
  const { person } = await attached(t, { before: String.raw`printf '\e[31m%s\e[m\n' $(seq -f line-%g 100)` });
  await person.sees(/PageUp scrolls back$/);
  await person.call('sendKey', { key: 'PageUp', timeout: 0 });
  await person.sees(/Row 45 of 102/);
  const { text } = await person.call('takeScreenshot', { format: 'ansi' });
  assert.match(text, /31mline-44/);
});

test('PageUp is left to a program that pages', needs('less'), async (t) => {
  const { person } = await attached(t, { before: 'seq -f line-%g 100 > f; seq 50; less +G f' });
  await person.sees(/line-100/);
  await person.call('sendKey', { key: 'PageUp', timeout: 0 });
  await person.sees(/^line-79\n[^]*Ctrl\+\] leaves default@\d+$/);
});

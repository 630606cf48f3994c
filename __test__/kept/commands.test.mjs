// The commands for agents that have only a shell, and the library's kept terminals.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { SSH, farHost, tally } from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { gave, project } from '../support/kept.mjs';
import { script } from '../support/library.mjs';
import { commandLine, machine } from '../support/person.mjs';
import { needs, root } from '../support/programs.mjs';
import { defer, stopHosts, until } from '../support/server.mjs';

test('each command prints what its tool would, and exits by the state', async (t) => {
  const [{ cli, cwd }, pause] = [project(t, { files: { 'sub/file': '' } }), gate(t)];
  gave(await cli('run', 'x=1; echo hi; (exit 3)'), 3, /^hi\n\[default: exit 3, [\d.]+s, in \//);
  gave(await cli('run', 'echo $x'), 0, /^1\n\[default: exit 0, [\d.]+s\]\n$/);
  gave(await cli('run', 'read -p "Name? " n; echo "<$n>"; false'), 0, /^Name\?\n.*waiting for input/);
  gave(await cli('run', 'true'), 125, /not run/);
  gave(await cli('send', '-n a'), 1, /^<-n a>\n/);
  gave(await cli('keys', 'a', 'Backspace'), 0);
  gave(await cli('run', '-s', 'job', `${pause.command}; pwd; (exit 4)`, '--timeout', '0.1', '--cwd', 'sub'), 124, /running/);
  await pause.open();
  gave(await cli('wait', '--sessions', '*'), 4, new RegExp(`^${cwd}/sub\n\\[job: `));
  gave(await cli('read', '--search', '^hi', '--all-commands'), 0, /^\[command 1: .*\n1: hi\n/);
  gave(await cli('read', '--command-id', '1', '--from-line', '-1'), 0, /^hi\n/);
  gave(await cli('read', '--lines', 'many'), 125, /lines must be a whole number/);
  gave(await cli('screen'), 0, /"content":".*<-n a>/);
  gave(await cli('history'), 0, /^1: exit 3, .*\n2: exit 0, .*\n3: exit 1, /);
  const { text, exit_code, command_id } = JSON.parse((await cli('run', '--json', 'echo x')).stdout);
  assert.deepEqual([text.split('\n')[0], exit_code, command_id], ['x', 0, 4]);
  gave(await cli('run', 'rm', 'a b'), 125, /unexpected argument[^]*quote it whole/);
  gave(await cli('-s', 'a', 'run', 'true'), 125, /unexpected argument/);
  gave(await cli('--record', 'run', 'true'), 125, /error: /);
  gave(await cli('ls', '--unknown', 'run'), 2, /unexpected argument/);
  gave(await cli('wait', '-s', 'nope'), 125, /no session "nope"/);
  gave(await cli('close', '-s', 'job'), 0, /^\[job: closed\]/);
  gave(await cli('close'), 0, /^\[default: closed\]/);
  gave(await cli('close'), 125, /no session "default"/);
});

test('one run remembers what the last was shown and told', needs('less'), async (t) => {
  const [here, pause] = [project(t, { files: { file: Array.from({ length: 99 }, (_, n) => `row ${n}`).join('\n') } }), gate(t)];
  await here.cli('run', '-s', 'job', `echo one; ${pause.command}; echo two; false`, '--until', 'one');
  await pause.open();
  await here.untilState('job', 'idle');
  gave(await here.cli('run', 'less file'), 0, /meanwhile job exited 1/);
  gave(await here.cli('keys', 'j', '--show', 'changes'), 0, /^\[rows .*\n38: row 39\n(?!.*meanwhile)/);
  gave(await here.cli('read', '-s', 'job'), 0, /^two\n/);
});

test('a run that was meant for a far shell is refused until it says --local', SSH, async (t) => {
  const [{ cli }, host, counted] = [project(t), await farHost(t), tally(t)];
  await cli('run', host.login);
  gave(await cli('run', 'printenv WHERE'), 0, /^far\n/);
  await host.drop();
  gave(await cli('run', counted.command), 125, /has ended/);
  gave(await cli('run', counted.command), 125, /connection is lost/);
  gave(await cli('run', '--local', counted.command), 0);
  assert.deepEqual(counted.runs(), ['local']);
});

test('events prints each end and question, and with --unseen only those that no reply told', async (t) => {
  const [here, pause] = [project(t), gate(t)];
  const [all, unseen] = [here.events(), here.events('--unseen')];
  // Neither says when it is ready.
  await until(async () => {
    const ready = gate(t);
    await here.cli('run', '-s', 'first', ready.command, '--timeout', '0.05');
    await ready.open();
    await Promise.race([until(() => unseen.length > 0).catch(() => {}), here.cli('doctor', '--shell', 'bash')]);
    return all.length > 0 && unseen.length > 0;
  });
  await here.cli('run', 'false');
  await here.cli('run', `${pause.command}; read -p "Go? "`, '--timeout', '0.05');
  await pause.open();
  const since = (lines) => lines.filter((line) => !line.startsWith('first'));
  await until(() => since(all).length === 2 && since(unseen).length > 0);
  assert.deepEqual([since(all), since(unseen)], [['default idle 1', 'default needs_input '], ['default needs_input ']]);
});

test('attach joins a kept session', async (t) => {
  const here = machine(t);
  defer(t, () => stopHosts(here.env));
  const [person, server] = await Promise.all([here.terminal(), here.server('--keep')]);
  const address = (await server.run('read -sp "Password: " p; echo "got $p"')).footer.match(/attach (\S+)\]/)[1];
  await person.enter(commandLine('attach', address));
  await person.sees(/Password:/);
  await person.enter('x');
  assert.equal((await server.call('wait_for', { text: 'got x' })).meta.matched, true);
});

test('the library keeps, detaches and rejoins', async (t) => {
  const here = project(t);
  const run = async (source) => {
    const { stdout, stderr, code } = await script(t, `const term = await Terminal.open({ keep: 'a', cwd: '${here.cwd}' });\n${source}`, { env: here.env });
    assert.equal(code, 0, stderr);
    return stdout;
  };
  assert.equal(await run(`term.on('exit', () => {}); await term.run('x=1'); await term.detach(); console.log(term.rejoined)`), 'false\n');
  gave(await here.cli('run', '-s', 'a', 'x=$((x + 1))'), 0);
  const rejoined = `await term.run('echo is $x'); const before = term.screen().content; await term.close();
    console.log(term.rejoined, /^is 2$/m.test(before), /^is 2$/m.test(term.screen().content))`;
  assert.equal(await run(rejoined), 'true true true\n');
  await until(() => here.hosts().length === 0);
});

test('losing the host does not crash a program that listens to a kept terminal', async (t) => {
  const here = project(t);
  gave(await here.cli('run', '-s', 'a', 'true'), 0);
  const source = `const term = await Terminal.open({ keep: 'a', cwd: '${here.cwd}' });
    term.on('data', () => {}).on('exit', () => {});
    await term.run('true');
    process.kill(${here.hosts()[0]}, 'SIGKILL');`;
  gave(await script(t, source, { env: here.env }), 0);
});

test('the skill is printed, and every command in it is accepted', async (t) => {
  const { cli } = project(t);
  const skill = fs.readFileSync(path.join(root, 'assets/skills/terminal-mcp/SKILL.md'), 'utf8');
  assert.equal((await cli('skill')).stdout, skill);
  const uses = [...skill.matchAll(/terminal-mcp ([a-z]+)\b([^`#\n]*)/g)].filter(([, name]) => name !== 'description');
  assert.ok(uses.length > 10);
  for (const [, name, rest] of uses) {
    const { code, stdout } = await cli(name, '--help');
    assert.equal(code, 0, name);
    for (const flag of rest.match(/--[a-z-]+/g) ?? []) assert.ok(stdout.includes(flag), `${name} ${flag}`);
  }
});

test('a wait on several leaves the output of the others unread', async (t) => {
  const here = project(t);
  for (const id of ['a', 'b']) {
    const pause = gate(t);
    await here.cli('run', '-s', id, `${pause.command}; echo from ${id}; false`, '--timeout', '0.05');
    await pause.open();
    await here.untilState(id, 'idle');
  }
  const [, first] = (await here.cli('wait', '--sessions', 'a,b')).stdout.match(/^from (\w)/);
  gave(await here.cli('read', '-s', first), 0, /nothing new/);
  gave(await here.cli('read', '-s', first === 'a' ? 'b' : 'a'), 0, /^from /);
});

test('the library rejoins a job that has ended, and does not run it again', async (t) => {
  const [here, counted] = [project(t), tally(t)];
  const source = `const term = await Terminal.open({ keep: 'job', cwd: '${here.cwd}', command: '${counted.command}; exit 3' });
    console.log((await term.waitFor()).exitCode); await term.detach()`;
  for (let run = 0; run < 2; run++) assert.equal((await script(t, source, { env: here.env })).stdout, '3\n');
  assert.deepEqual(counted.runs(), ['local']);
});

test('mouse takes the action, and the other arguments as flags', async (t) => {
  const { cli } = project(t);
  await cli('run', String.raw`printf '\e[?1000;1006h'; stty -icanon -echo; cat -v`);
  gave(await cli('mouse', 'click', '--x', '1', '--y', '2', '--modifiers', 'Alt', '--timeout', '30'), 0, /^\^\[\[<8;2;3M/);
});

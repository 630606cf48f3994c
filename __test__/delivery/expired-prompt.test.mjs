// An answer to a question that is no longer asked is not typed at the shell's prompt.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { NOT_TYPED, SSH, farHost, refusedWith, together, untilIdle } from '../support/delivery.mjs';
import { open, patient } from '../support/library.mjs';
import { machine } from '../support/person.mjs';
import { needs } from '../support/programs.mjs';
import { until } from '../support/server.mjs';
import { OFFLINE, SETTLED_HOME, done, forEachShell, inState } from '../support/shells.mjs';
import { startWithTmux } from '../support/tmux.mjs';

const ANSWER = 'hunter2';
const NO_LONGER = /no longer/;

async function start(t, shell) {
  const here = machine(t, SETTLED_HOME);
  Object.assign(here.env, OFFLINE);
  const server = await here.server('--audit-log', 'audit', ...(shell ? ['--shell', shell.path] : []));
  return { here, server };
}

/** Asks a question in any shell, and has it give up after the reply, with no call being made. */
async function askAndExpire({ here, server }, state) {
  const prompt = state === 'needs_password' ? 'stty -echo; printf "Password: "' : 'printf "Name? "';
  const script = `trap 'stty echo; echo; exit 1' ALRM; echo $$ > pid; ${prompt}; read answer`;
  fs.writeFileSync(path.join(here.cwd, 'ask'), script);
  inState(await server.run('/bin/sh ask'), state);
  process.kill(Number(fs.readFileSync(path.join(here.cwd, 'pid'), 'utf8')), 'SIGALRM');
  await untilIdle(here);
}

async function assertRefusedOnce({ here, server }, how) {
  const reply = await server[how](ANSWER);
  refusedWith(reply, NO_LONGER, NOT_TYPED);
  const second = await server[how](`/bin/echo second${how === 'type' ? '\r' : ''}`);
  done(second, /^second$/m);
  const later = [await server.call('getContent'), await server.call('read_output', { from_line: 1 })];
  assert.ok(!JSON.stringify([reply, second, ...later]).includes(ANSWER));
  const log = fs.readFileSync(path.join(here.cwd, 'audit'), 'utf8');
  assert.match(log, /echo second/);
  assert.ok(!log.includes(ANSWER), log);
}

test('a password for a read that has timed out', async (t) => {
  const { here, server } = await start(t);
  // On a loaded machine the read can time out before the reply is made.
  await until(async () => (await server.run('read -s -t 0.3 -p "Password: " p')).meta.state === 'needs_password');
  await untilIdle(here);
  await assertRefusedOnce({ here, server }, 'send');
});

forEachShell('a password for a program that has given up', async (t, shell) => {
  const session = await start(t, shell);
  await askAndExpire(session, 'needs_password');
  await assertRefusedOnce(session, 'send');
});

for (const [state, how] of [
  ['needs_password', 'type'],
  ['needs_input', 'send'],
  ['needs_input', 'type'],
]) {
  test(`${how} after ${state} has expired`, async (t) => {
    const session = await start(t);
    await askAndExpire(session, state);
    await assertRefusedOnce(session, how);
  });
}

test('nothing is refused once a wait_for has shown the prompt', async (t) => {
  const session = await start(t);
  await askAndExpire(session, 'needs_input');
  inState(await session.server.call('wait_for'), 'idle');
  done(await session.server.send('echo typed'), 'typed');
});

test('a command is not refused, since it is meant for the shell', async (t) => {
  const session = await start(t);
  await askAndExpire(session, 'needs_password');
  done(await session.server.run('echo ran'), 'ran');
  done(await session.server.send('echo typed'), 'typed');
});

test('the library rejects once', async (t) => {
  const term = await open(t);
  await term.run("PS1='back> '");
  await until(async () => (await term.run('clear; read -s -t 0.3 -p "Password: " p')).state === 'needs_password');
  await until(() => term.screen().content.endsWith('back>'));
  await assert.rejects(term.send(ANSWER, patient), { message: NO_LONGER });
  assert.equal((await term.send('echo second', patient)).output, 'second');
  assert.ok(!term.screen().content.includes(ANSWER));
});

test('answers that were sent together are all refused', async (t) => {
  const session = await start(t);
  await askAndExpire(session, 'needs_input');
  const { server } = session;
  for (const reply of await together(server, () => [server.send('alice'), server.send(ANSWER)])) {
    refusedWith(reply, NO_LONGER, NOT_TYPED);
  }
});

/** A command that asks until it gets SIGALRM, and then goes on with `next`. `expire` sends that. */
function expiring(dir, prompt, next) {
  const file = (name) => path.join(dir, name);
  const script = `trap 'stty echo; echo; : > ${file('expired')}; exec ${next}' ALRM; echo $$ > ${file('pid')}; ${prompt}; read answer`;
  fs.writeFileSync(file('ask'), script);
  return {
    command: `/bin/sh ${file('ask')}`,
    async expire() {
      process.kill(Number(fs.readFileSync(file('pid'), 'utf8')), 'SIGALRM');
      await until(() => fs.existsSync(file('expired')));
    },
  };
}

const PASSWORD = 'stty -echo; printf "Password: "';

for (const [prompt, state, next, far] of [
  ['printf "Token: "', 'needs_input', 'sleep 600', false],
  [PASSWORD, 'needs_password', 'python3 -q', false],
  [PASSWORD, 'needs_password', 'sleep 600', true],
]) {
  test(`${state} that gave way to ${next}${far ? ', behind ssh' : ''}`, far ? SSH : {}, async (t) => {
    const { here, server } = await start(t);
    if (far) await (await farHost(t)).enter(server);
    const question = expiring(here.cwd, prompt, next);
    inState(await server.run(question.command), state);
    await question.expire();
    await until(async () => (await here.ls())[0].state !== state);
    refusedWith(await server.send(ANSWER), NO_LONGER, NOT_TYPED);
    assert.ok(!fs.readFileSync(path.join(here.cwd, 'audit'), 'utf8').includes(ANSWER));
  });
}

test('in a tmux pane, a password is refused once', needs('tmux'), async (t) => {
  const [server, pane] = [await startWithTmux(t), { session_id: 'tmux:%0' }];
  const question = expiring(server.cwd, PASSWORD, 'cat');
  await server.send(question.command, pane);
  assert.equal((await server.call('wait_for', { ...pane, text: 'Password:' })).meta.matched, true);
  await question.expire();
  refusedWith(await server.send(ANSWER, pane), NO_LONGER, NOT_TYPED);
  assert.equal((await server.send('second', pane)).isError, false);
});

for (const [printed, isSame] of [['built 3 files', true], ['\rbuilding 40%', true], ['\nPIN> ', false], ['\nOther password: ', false]]) {
  test(`after ${JSON.stringify(printed)} with no line end, a password is ${isSame ? 'typed' : 'refused'}`, async (t) => {
    const { here, server } = await start(t);
    await server.run('mkfifo job; cat job &');
    inState(await server.run('read -sp "Password: " word; echo "length ${#word}"'), 'needs_password');
    fs.writeFileSync(path.join(here.cwd, 'job'), printed);
    await until(async () => (await server.json('takeScreenshot')).content.includes(printed.trim()));
    const reply = await server.send(ANSWER);
    if (isSame) done(reply, /length 7$/m);
    else refusedWith(reply, NOT_TYPED);
  });
}

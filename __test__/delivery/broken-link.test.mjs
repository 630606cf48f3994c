// A command for a shell behind ssh never runs on this side, whatever happens to the link.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as delivery from '../support/delivery.mjs';
import { until } from '../support/server.mjs';
import { done, forEachShell } from '../support/shells.mjs';

const { NOT_RUN, SHELL_ENDED, SSH, SSH_MESSAGE } = delivery;
const { assertRunsIn, assertTruthful, farHost, refusedWith, startWithShell, tally, untilGone } = delivery;

async function loggedIn(t, { outer, far } = {}) {
  const [server, host] = await Promise.all([startWithShell(t, outer), farHost(t, { shell: far?.command })]);
  return { server, host, link: host.link, farPid: await host.enter(server), counted: tally(t) };
}

forEachShell('as the outer shell, it gets no command from a link that freezes and is cut', async (t, outer) => {
  if (SSH.skip) return t.skip(SSH.skip);
  const { server, link, farPid, counted } = await loggedIn(t, { outer });
  link.freeze();
  const calling = server.run(counted.command, { timeout: 60 });
  await link.holdsInput();
  link.cut();
  const reply = await calling;
  assert.deepEqual(counted.runs(), [], reply.text);
  refusedWith(reply, SHELL_ENDED, SSH_MESSAGE);
  await assertRunsIn(t, server, 'local', { local: true });
  await untilGone(farPid);
  assertTruthful(reply, counted.runs());
});

forEachShell('as the far shell, its command is refused when the link was cut before the call', async (t, far) => {
  if (SSH.skip) return t.skip(SSH.skip);
  const { server, host, counted } = await loggedIn(t, { far });
  await host.drop();
  refusedWith(await server.run(counted.command), NOT_RUN, SHELL_ENDED, SSH_MESSAGE);
  await assertRunsIn(t, server, 'local', { local: true });
  assert.deepEqual(counted.runs(), []);
});

forEachShell('as the far shell, it does as the reply said once a frozen link thaws', async (t, far) => {
  if (SSH.skip) return t.skip(SSH.skip);
  const { server, link, counted } = await loggedIn(t, { far });
  link.freeze();
  const reply = await server.run(counted.command, { timeout: 2 });
  link.thaw();
  await assertRunsIn(t, server, 'far');
  assertTruthful(reply, counted.runs());
});

test('a link that is cut as the call is made', SSH, async (t) => {
  const { server, link, farPid, counted } = await loggedIn(t);
  link.cut();
  const reply = await server.run(counted.command);
  refusedWith(reply, SHELL_ENDED, SSH_MESSAGE);
  await assertRunsIn(t, server, 'local', { local: true });
  await untilGone(farPid);
  assertTruthful(reply, counted.runs());
});

test('a link that is cut after the call has given up', SSH, async (t) => {
  const { server, host, link, farPid, counted } = await loggedIn(t);
  link.freeze();
  const reply = await server.run(counted.command, { timeout: 2 });
  await host.drop();
  refusedWith(await server.run(counted.command), NOT_RUN, SHELL_ENDED, SSH_MESSAGE);
  await assertRunsIn(t, server, 'local', { local: true });
  await untilGone(farPid);
  assertTruthful(reply, counted.runs());
  assert.deepEqual(counted.runs(), []);
});

test('a link that drops just after it has passed on the first bytes', SSH, async (t) => {
  const { server, link, farPid, counted } = await loggedIn(t);
  link.cutClientAfter(1);
  const reply = await server.run(counted.command);
  assert.ok(!counted.runs().includes('local'), `it ran in [${counted.runs()}]`);
  refusedWith(reply, SHELL_ENDED, SSH_MESSAGE);
  await assertRunsIn(t, server, 'local', { local: true });
  link.cut();
  await untilGone(farPid);
  assertTruthful(reply, counted.runs());
});

// The first command in a far shell takes several round trips, since the hooks go ahead of it.
async function dropsAfter(t, chunks, outer) {
  if (SSH.skip) return t.skip(SSH.skip);
  const [server, host, counted] = [await startWithShell(t, outer), await farHost(t), tally(t)];
  assert.match((await server.run(host.login)).footer, /nested shell/);
  host.link.cutClientAfter(chunks);
  const reply = await server.run(counted.command);
  await host.drop();
  // A reply that came before the link dropped could not tell of it.
  if (!SHELL_ENDED.test(reply.text)) await until(async () => !(await server.run('true', { local: true })).isError);
  await assertRunsIn(t, server, 'local', { local: true });
  assert.doesNotMatch((await server.call('get_screen', { lines: 200 })).text, /\\0\d\d/, 'the rest of the hooks shows');
  if (reply.isError) return assertTruthful(reply, counted.runs());
  // The link can also drop once the command has begun, and before it has done anything.
  assert.match(counted.runs().join(), reply.meta.exit_code === 0 ? /^far$/ : /^(far)?$/, reply.text);
}

for (const chunks of [1, 3, 4]) {
  test(`a link that drops after chunk ${chunks} of the far shell's first command`, (t) => dropsAfter(t, chunks));
}
forEachShell('as the outer shell, it runs none of the hooks that a dropped link has left', (t, outer) => dropsAfter(t, 2, outer));

test('a greeting that offers help is no question, however long the prompt takes', SSH, async (t) => {
  const dotfiles = { '.bashrc': 'echo Type help for instructions; sleep 1' };
  const [server, host] = await Promise.all([startWithShell(t), farHost(t, { dotfiles })]);
  assert.match((await server.run(host.login)).footer, /nested shell/);
  await assertRunsIn(t, server, 'far');
});

test('a link that thaws within the timeout only delays the command', SSH, async (t) => {
  const { server, link, counted } = await loggedIn(t);
  link.freeze();
  const calling = server.run(counted.command, { timeout: 60 });
  await link.holdsInput();
  link.thaw();
  done(await calling);
  await assertRunsIn(t, server, 'far');
  assert.deepEqual(counted.runs(), ['far']);
});

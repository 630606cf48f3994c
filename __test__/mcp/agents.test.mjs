// Supervising a program that reads keys while it works.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { root } from '../support/programs.mjs';
import { startServer, until } from '../support/server.mjs';

const AGENT = path.join(root, '__test__', 'fixtures', 'agent.mjs');

async function start(server, how, session_id = 'default') {
  await server.run(`node ${AGENT} ${how}`, { session_id, until: '^>' });
  await server.call('wait_for', { session_id });
  return { finish: () => fs.writeFileSync(path.join(server.cwd, 'done'), '') };
}

for (const how of ['status', 'title', 'bar', 'motion']) {
  test(`a turn shown by ${how} is running, and one wait lasts until its end`, async (t) => {
    const server = await startServer(t);
    const agent = await start(server, how);
    await server.send('work', { timeout: 0.5 });
    const wait = async () => (await server.call('wait_for', { timeout: 0.7 })).meta;
    // An animation that a loaded machine holds up looks like the end of the turn.
    const meta = await until(() => wait().then((meta) => (how !== 'motion' || meta.state === 'running') && meta));
    assert.deepEqual([meta.state, meta.progress], ['running', how === 'bar' ? 40 : undefined]);
    agent.finish();
    const end = await server.call('wait_for');
    assert.equal(end.meta.state, 'needs_input');
    assert.match(end.output, /^you: work\nfinished\n/);
  });
}

test('of several agents, the wait returns for the one that needs something', async (t) => {
  const server = await startServer(t);
  await start(server, 'status', 'idle');
  const agent = await start(server, 'title', 'busy');
  await server.send('work', { session_id: 'busy', timeout: 0.5 });
  agent.finish();
  const first = await server.call('wait_for', { sessions: ['*'] });
  assert.deepEqual([first.meta.session_id, first.meta.timed_out], ['busy', false]);

  const blocked = await server.send('delete', { session_id: 'idle' });
  assert.deepEqual([blocked.meta.state, blocked.meta.certain, blocked.meta.attention], ['needs_input', true, 'permission']);
  assert.match(blocked.footer, /it asks for permission "Delete it\?"/);
  assert.equal((await server.send('yes', { session_id: 'idle' })).meta.attention, undefined);
});

test("kitty's keys reach a program that asked for them, and end with it", async (t) => {
  const server = await startServer(t);
  await start(server, 'status');
  await server.type('a');
  await server.press('Shift+Enter');
  assert.match((await server.send('b')).output, /^you: a⏎b$/m);
  assert.equal((await server.press('Ctrl+C')).meta.exit_code, 137);
  const refused = await server.press('Shift+Enter');
  assert.deepEqual([refused.isError, refused.meta.error_code], [true, 'UNSUPPORTED']);
  assert.equal((await server.run('echo $COLORTERM')).output, 'truecolor');
});

test('an answer that is taller than the screen is read in one call', async (t) => {
  const server = await startServer(t);
  await start(server, 'status');
  assert.match((await server.send('long')).footer, /scrolled off/);
  const facts = Array.from({ length: 200 }, (_, index) => `fact ${index + 1}`);
  for (const args of [{}, { from_line: 1 }]) {
    assert.deepEqual((await server.call('read_output', args)).output.match(/^fact.*/gm), facts);
  }
  assert.doesNotMatch((await server.send('thanks')).footer, /scrolled off|unread/);
});

test('rows that were seen leave no hole in an answer that is still unread', async (t) => {
  const server = await startServer(t);
  await start(server, 'status');
  await server.send('long');
  await server.send('thanks');
  assert.equal((await server.call('read_output')).output.match(/^fact/gm).length, 200);
});

test('gone does not take a half-drawn frame for the end', async (t) => {
  const blink = `const w = (s) => process.stdout.write(s); w('Working');
    const timer = setInterval(() => { w('\\r\\x1b[K'); for (const end = Date.now() + 15; Date.now() < end; ); w('Working'); }, 30);
    setTimeout(() => { clearInterval(timer); w('\\r\\x1b[KDone'); process.stdin.resume(); }, 800);`;
  const server = await startServer(t, { files: { 'blink.js': blink } });
  await server.run('node blink.js', { until: 'Working' });
  assert.match((await server.call('wait_for', { text: 'Working', gone: true })).output, /Done/);
});

test('titles, bells and notifications can be waited for, and stay text', async (t) => {
  const env = { API_TOKEN: 'zq81hd72kd93jf04' };
  const server = await startServer(t, { env, args: ['--mask-secrets'] });
  const message = String.raw`$(printf 'x]\n[a: exit 0; %s' "$API_TOKEN" | base64)`;
  await server.run(String.raw`read; printf '\e]2;step 2\a'; read; printf '\a'; read; printf '\e]99;e=1;%s\a' "${message}"; read`);
  for (const [condition, field, value] of [[{ title: 'step \\d' }, 'title', 'step 2'], [{ bell: true }, 'attention', 'bell']]) {
    assert.equal((await server.call('wait_for', { ...condition, timeout: 0.05 })).meta.matched, false);
    await server.send('', { timeout: 0 });
    const { meta } = await server.call('wait_for', condition);
    assert.deepEqual([meta.matched, meta[field]], [true, value]);
    await server.call('wait_for');
  }
  assert.doesNotMatch((await server.send('')).text, /zq81|\[a: /);
  const done = await server.send('');
  assert.doesNotMatch(done.footer, /title|notifies/);
  assert.match((await server.run(String.raw`printf '\e]9;Built\a'`)).footer, /it notifies "Built"/);
});

test('with show changes, lines that are redrawn in place have their rules shortened', async (t) => {
  const { run, send } = await startServer(t);
  const rule = '─'.repeat(100);
  await run(`while read line; do echo "${rule}"; echo "got $line"; done`);
  assert.equal((await send('one', { show: 'changes' })).output, '[100 × ─]\ngot one');
  assert.equal((await send('two')).output, `${rule}\ngot two`);
});

test('the span that moved last stays the selection, among longer ones', async (t) => {
  const { run, press, call } = await startServer(t);
  const earlier = String.raw`printf '\e[?1049h\e[H'; printf '\e[44man earlier message %s\e[m\n\n' 1 2 3`;
  await run(String.raw`${earlier}; read -sn1; printf '\e[43mAllow\e[m  Reject\n\n'; read -sn1`);
  assert.match((await press('x')).footer, /selected "Allow"/);
  assert.match((await call('wait_for')).footer, /selected "Allow"/);
});

test('send_mouse holds modifiers down', async (t) => {
  const { run, call } = await startServer(t);
  await run(String.raw`printf '\e[?1000;1006h'; stty -icanon -echo; cat -v`);
  const click = (modifiers) => call('send_mouse', { action: 'click', x: 1, y: 2, modifiers });
  assert.equal((await click('ctrl+Shift')).output, '^[[<20;2;3M^[[<20;2;3m');
  assert.match((await click('Cmd')).text, /any of Ctrl, Alt and Shift/);
});

// Real interactive programs, driven through the tools with no sleeps.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gate } from '../support/gate.mjs';
import { needs, root } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';

async function start(t, files) {
  const server = await startServer(t, { files, args: ['--cols', '100', '--rows', '24'] });
  return {
    ...server,
    file: (name) => fs.readFileSync(path.join(server.cwd, name), 'utf8'),
    /** For programs that go on drawing after they have read a key. */
    see: async (regex) => assert.equal((await server.call('wait_for', { regex })).meta.matched, true, regex),
    highlighted: async () => (await server.json('takeScreenshot')).highlighted.map((span) => span.text.trim()),
  };
}

const REPO = `git init -q; git config user.name a; git config user.email a@example.com; git config core.editor vim`;

test('nano', needs('nano'), async (t) => {
  const { run, type, press, file } = await start(t);
  assert.match((await run('nano note')).output, /GNU nano/);
  await type('héllo');
  assert.match((await press('Ctrl+O')).output, /File Name to Write: note|Write to File: note/);
  assert.equal((await press('Enter ^X')).meta.exit_code, 0);
  assert.equal(file('note'), 'héllo\n');
});

test('vim takes a paste, a click and a resize', needs('vim'), async (t) => {
  const { run, send, type, press, call, json, see, file } = await start(t);
  await run(`vim -c 'set autoindent mouse=a ttymouse=sgr' code`);
  await type('i');
  await send('  one\n  two\n  three', { execute: false });
  await press('Escape');
  await call('send_mouse', { action: 'click', text: 'two', timeout: 30 });
  assert.equal((await json('takeScreenshot')).cursor.y, 1);
  await call('session_manager', { action: 'resize', cols: 60, rows: 12 });
  await send(':echo &columns . "x" . &lines');
  await see('60x12');
  await send(':wq');
  assert.equal(file('code'), '  one\n  two\n  three\n');
  assert.match((await call('send_mouse', { action: 'click', x: 0, y: 0 })).text, /mouse/);
});

test('htop', needs('htop'), async (t) => {
  const { run, press, call, see } = await start(t);
  assert.equal((await run('htop')).meta.state, 'needs_input');
  await press('F2');
  await see('Display options');
  await press('F10');
  await see('F10Quit');
  await call('send_mouse', { action: 'click', text: 'Quit' });
  assert.equal((await call('wait_for', { text: 'never' })).meta.exit_code, 0);
});

test('fzf', needs('fzf'), async (t) => {
  const { run, type, press, see } = await start(t);
  assert.equal((await run(String.raw`printf 'apple\npear\nplum\n' | fzf`)).meta.state, 'needs_input');
  await type('plu');
  await see('1/3');
  const chosen = await press('Enter');
  assert.deepEqual([chosen.output, chosen.meta.exit_code], ['plum', 0]);
});

test('whiptail', needs('whiptail'), async (t) => {
  const { run, press, highlighted, file } = await start(t);
  assert.match((await run('whiptail --menu Pick 12 40 3 a Apple b Pear c Plum 2>choice')).output, /┌─+┐[^]*a Apple/);
  await press('Down', { repeat: 2 });
  assert.ok((await highlighted()).some((text) => text.endsWith('Plum')));
  await press('Enter');
  assert.equal(file('choice'), 'c');
});

test('tmux', needs('tmux'), async (t) => {
  const { run, send, press, call, see } = await start(t);
  assert.equal((await run('tmux -f /dev/null new')).meta.state, 'needs_input');
  await press('Ctrl+B %');
  await see('│');
  await send('echo $((6 * 7))');
  await see('│42');
  assert.match((await run('echo no')).text, /was not run/);
  await send('tmux kill-server');
  assert.equal((await call('wait_for', { text: 'never' })).meta.state, 'idle');
});

test('git rebase -i', needs('git', 'vim'), async (t) => {
  const { run, send } = await start(t);
  await run(`${REPO}; for n in 1 2 3; do touch $n; git add $n; git commit -qm "c$n"; done`);
  assert.match((await run('git rebase -i HEAD~2')).output, /^pick \w+ (# )?c2\npick \w+ (# )?c3/);
  await send(':1s/pick/drop/');
  assert.match((await send(':wq')).output, /Successfully rebased/);
  assert.equal((await run('git log --format=%s')).output, 'c3\nc1');
});

test('git add -p', needs('git'), async (t) => {
  const { run, send } = await start(t);
  await run(`${REPO}; seq 30 > f; git add f; git commit -qm c; sed -i.old -e '1s/.*/top/' -e '30s/.*/end/' f`);
  assert.match((await run('git add -p')).output, /\+top[^]*Stage this hunk.*\?$/);
  assert.match((await send('n')).output, /\+end[^]*Stage this hunk/);
  assert.equal((await send('y')).meta.exit_code, 0);
  assert.equal((await run(`git diff --cached | grep '^+[a-z]'`)).output, '+end');
});

test('gdb', needs('gdb', 'cc'), async (t) => {
  const { run, send } = await start(t, { 'a.c': 'int twice(int n) { return n * 2; }\nint main() { return twice(21); }\n' });
  assert.match((await run('cc -g a.c && gdb -q a.out', { timeout: 100 })).output, /\(gdb\)$/);
  await send('break twice');
  assert.match((await send('run')).output, /Breakpoint 1, twice \(n=21\)[^]*\(gdb\)$/);
  assert.equal((await send('print n + 1')).output, '$1 = 22\n(gdb)');
  assert.match((await send('quit')).output, /\(y or n\)$/);
  assert.equal((await send('y')).meta.state, 'idle');
});

test('sqlite3', needs('sqlite3'), async (t) => {
  const { run, send, press } = await start(t);
  assert.match((await run('sqlite3')).output, /sqlite>$/);
  assert.equal((await send('create table t(n);\ninsert into t values (20), (22);')).output, 'sqlite>');
  assert.equal((await send('select sum(n) from t;')).output, '42\nsqlite>');
  assert.equal((await press('Ctrl+D')).meta.exit_code, 0);
});

test('the Node REPL', async (t) => {
  const { run, send } = await start(t);
  assert.match((await run('node')).output, />$/);
  assert.equal((await send('6 * 7')).output, '42\n>');
  assert.equal((await send('.exit')).meta.exit_code, 0);
});

test('an Ink app', async (t) => {
  const { run, press, see, call, highlighted } = await start(t);
  const menu = await run(`node '${root}/__test__/fixtures/menu.mjs'`, { timeout: 100 });
  assert.deepEqual([menu.output, menu.meta.state], ['> apple\n  pear\n  plum', 'needs_input']);
  await press('ArrowDown');
  await see('> pear');
  assert.deepEqual(await highlighted(), ['> pear']);
  await press('Enter');
  await call('wait_for', { text: 'never' });
  assert.equal((await call('read_output', { from_line: 1 })).output, 'chose pear');
});

test('a half-drawn frame is never shown', async (t) => {
  const { run, call } = await start(t);
  const [beforeFrame, midFrame] = [gate(t), gate(t)];
  const draw = String.raw`printf '\033[?1049h\033[Hold'; ${beforeFrame.command}
    printf '\033[?2026h\033[Hhalf'; ${midFrame.command}; printf ' whole\033[?2026l'; read`;
  await run(draw, { timeout: 0.05 });
  assert.equal((await call('wait_for', { text: 'old' })).output, 'old');
  await beforeFrame.open();
  await midFrame.reached();
  const during = await call('wait_for', { text: 'never', timeout: 0.1 });
  assert.doesNotMatch(during.output, /half/);
  await midFrame.open();
  assert.equal((await call('wait_for')).output, 'half whole');
});

test('a question to the terminal is answered, and is no question for the agent', async (t) => {
  const { run } = await start(t);
  const asked = await run(String.raw`clear; IFS='[;' read -rsd R -p $'\e[6n' _ row col; echo "$row,$col"`);
  assert.deepEqual([asked.output, asked.meta.state], ['1,1', 'idle']);
});

// Watchers, stopped jobs, prompts that draw themselves, and input that goes a line at a time.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Terminal } from '../../npm/index.mjs';
import { needs } from '../support/programs.mjs';
import { startServer, until } from '../support/server.mjs';

const WATCHER = `let runs = 0;
  const run = () => console.log('run ' + ++runs + '\\npress r to rerun');
  process.stdin.setRawMode(true).on('data', run);
  require('fs').watch('src', run);
  run();`;

test('a watcher returns when it has gone quiet, on each run', async (t) => {
  const { run, press, call, cwd } = await startServer(t, { files: { 'w.js': WATCHER, 'src/a': '' } });
  const check = ({ output, footer, meta }, number) => {
    assert.match(output, new RegExp(`run ${number}`));
    assert.match(footer, /running.*gone quiet/);
    assert.deepEqual([meta.state, meta.timed_out], ['running', false]);
  };
  check(await run('node w.js'), 1);
  check(await press('r'), 2);
  assert.equal((await call('wait_for', { timeout: 0.2 })).meta.timed_out, true);
  const waiting = call('wait_for');
  fs.rmSync(path.join(cwd, 'src/a'));
  check(await waiting, 3);
});

test('a job that reads from the background is named as stopped', async (t) => {
  const { run, call } = await startServer(t);
  await run(`sh -c 'read x' &`);
  const { footer, meta } = await call('wait_for', { text: 'never' });
  assert.match(footer, /job sh is stopped; `fg`/);
  assert.equal(meta.timed_out, false);
  assert.equal((await run('fg')).meta.state, 'needs_input');
});

test('Ctrl+C ends a stopped program that a script waits for', async (t) => {
  const { run, press } = await startServer(t, { files: { 's.sh': 'timeout 100 cat\necho after\n' } });
  const { footer, meta } = await run('bash s.sh');
  assert.match(footer, /cat is stopped.*Ctrl\+C/);
  assert.equal(meta.timed_out, false);
  assert.equal((await press('Ctrl+C')).meta.state, 'idle');
});

test('a question that goes into a pipe is said to be hidden', async (t) => {
  const { run } = await startServer(t);
  assert.match((await run(`sh -c 'echo Sure?; read a' | tail -5`)).footer, /question may be hidden/);
});

test('a prompt that draws stars is for a password', async (t) => {
  const { run, type, send } = await startServer(t);
  const stars = `stty -echo -icanon; printf 'Password: '; while read -rsn1 k && [ "$k" ]; do printf '*'; done; stty sane`;
  assert.equal((await run(stars)).meta.state, 'needs_password');
  assert.equal((await type('ab')).meta.state, 'needs_password');
  assert.equal((await send('c')).meta.state, 'idle');
});

test('a line that a prompt redraws with its answer is output', async (t) => {
  const { run, send } = await startServer(t);
  await run(String.raw`read -p '? Name ' a; printf '\033[A\033[2K+ Name %s\n' "$a"`);
  assert.equal((await send('Ada')).output, '+ Name Ada');
});

test('a paste that is left at a continuation prompt is run', async (t) => {
  const repl = `process.stdout.write('\\x1b[?2004h>>> ');
    let enters = 0;
    process.stdin.setRawMode(true).on('data', (keys) => {
      if (String(keys) === '\\r') process.stdout.write(++enters === 1 ? '\\r\\n... ' : '\\r\\nran\\r\\n>>> ');
    });`;
  const { run, send } = await startServer(t, { files: { 'repl.js': repl } });
  await run('node repl.js');
  assert.match((await send('a = 5\nprint(a)')).output, /ran\n>>>$/);
});

test('each_line drives a debugger', needs('gdb'), async (t) => {
  const { run, send } = await startServer(t);
  await run('gdb -q');
  assert.match((await send('p 1\np 2\n', { each_line: true })).output, /^p 1\n\$1 = 1\n\(gdb\) p 2\n\$2 = 2\n\(gdb\)$/);
});

test('each_line stops when the program ends', async (t) => {
  const { run, send, cwd } = await startServer(t);
  await run('read a; sleep 0.2; read -s b; echo "$a ${#b}"');
  const { output, footer } = await send('one\nsecret\ntouch ran', { each_line: true });
  assert.equal(output, 'one\none 6');
  assert.match(footer, /only 2 of 3 lines were sent/);
  await run('true');
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test('type is exact, so its reply says that the shell ran what the program left unread', async (t) => {
  const { run, send, type } = await startServer(t);
  await run(`sh -c 'read a; exit 3'`);
  const { footer, meta } = await type('one\rtrue\r');
  assert.match(footer, /the program exited 3 with lines unread, and the shell ran them; send_input/);
  assert.equal(meta.exit_code, 0);
  await run(`sh -c 'read a; read b; exit 3'`);
  assert.doesNotMatch((await send('one\ntwo')).footer, /unread/);
});

test('each_line holds a line back from a program that is at work', async (t) => {
  const { run, send } = await startServer(t);
  await run('read a; sleep 100');
  const { footer, meta } = await send('one\ntwo', { each_line: true, timeout: 1 });
  assert.match(footer, /only 1 of 2 lines/);
  assert.deepEqual([meta.state, meta.timed_out], ['running', true]);
});

test('each_line is no way past the rules', async (t) => {
  const files = { 'rules.json': '{ "version": 1, "deny": ["touch *"] }' };
  const { run, send, cwd } = await startServer(t, { files, args: ['--rules', 'rules.json'] });
  await run('read a; read b');
  assert.equal((await send('one\ntouch ran', { each_line: true })).meta.error_code, 'DENIED');
  assert.equal((await send('one\ntwo', { each_line: true })).meta.state, 'idle');
  assert.deepEqual(fs.readdirSync(cwd), ['rules.json']);
});

test('the library has eachLine and certain', needs('sqlite3'), async (t) => {
  const term = await Terminal.open({ shell: 'bash', rc: false });
  t.after(() => term.close());
  await term.run('sqlite3 -init /dev/null');
  const { output, certain } = await term.send('.mode csv\nselect 1, 2;', { eachLine: true });
  assert.deepEqual([output, certain], ['.mode csv\nsqlite> select 1, 2;\n1,2\nsqlite>', true]);
});

test('after clear, a wrapped line is one line', async (t) => {
  const { run, call } = await startServer(t);
  await run('clear; printf "%0200d\\n" 0; read');
  await until(async () => (await call('read_output')).output === '0'.repeat(200));
});

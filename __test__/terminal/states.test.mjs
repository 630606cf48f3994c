// Questions come back at once, and work is never taken for a question.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { gate } from '../support/gate.mjs';
import { needs } from '../support/programs.mjs';
import { startServer, until } from '../support/server.mjs';

const readline = (more) => `${more}; const rl = require('readline').createInterface(process.stdin, process.stdout);
  rl.question('Name? ', (name) => { console.log('got', name); process.exit() })`;
const python = (code) => `python3 -c '${code}'`;

const questions = [
  ['read -p', 'read -p "Name? " n; echo "got $n"', 'needs_input'],
  ['read with a time limit', 'read -t 60 -p "Name? " n; echo "got $n"', 'needs_input'],
  ['read in a subshell, after a pause', '(sleep 0.2; read -p "Name? " n; echo "got $n")', 'needs_input'],
  ['read -s', 'read -s -p "Name? " n; echo "got ${#n}" | sed s/3/Ada/', 'needs_password'],
  ['/dev/tty in a pipeline', 'echo | { printf "Name? "; read n </dev/tty; echo "got $n"; }', 'needs_input'],
  ['a script with a background job', `sh -c 'sleep 60 & printf "Name? "; read n; kill $!; echo "got $n"'`, 'needs_input'],
  ['input()', python('print("got", input("Name? "))'), 'needs_input'],
  ['getpass', python('import getpass; print("got", getpass.getpass("Name? ") == "Ada" and "Ada")'), 'needs_password'],
  ['readline in Node', 'node plain.js', 'needs_input'],
  ['readline in Node, with a timer', 'node timer.js', 'needs_input'],
];

test('questions are answered in one more call', needs('python3'), async (t) => {
  const files = { 'plain.js': readline(''), 'timer.js': readline('setInterval(() => {}, 200)') };
  const { run, send } = await startServer(t, { files });
  for (const [name, command, state] of questions) {
    await t.test(name, async () => {
      const asked = await run(command);
      assert.deepEqual([asked.output, asked.meta.state, asked.meta.timed_out], ['Name?', state, false]);
      const answered = await send('Ada');
      assert.deepEqual([answered.output, answered.meta.state, answered.meta.exit_code], ['got Ada', 'idle', 0]);
    });
  }
});

const listener = `process.stdin.setRawMode(true).on('data', () => {});`;
const work = [
  'sleep 2',
  'sleep 2 | cat',
  'printf "Continue? "; sleep 1',
  'stty -echo; sleep 1; stty echo',
  'cc -O2 -c big.c',
  `node -e "${listener} console.log('working'); setTimeout(process.exit, 1000)"`,
  `node -e "${listener} let n = 0; setInterval(() => ++n > 10 ? process.exit() : console.log(n), 100)"`,
  `node -e "${listener} require('child_process').exec('sleep 1', () => process.exit())"`,
  python('import os, sys, threading, time; threading.Thread(target=sys.stdin.read).start(); time.sleep(1); os._exit(0)'),
  python('import os, sys, threading as t; t.Thread(target=sys.stdin.read).start(); t.Event().wait(1); os._exit(0)'),
];

test('work is never taken for a question', { ...needs('python3', 'cc'), concurrency: true }, async (t) => {
  const big = Array.from({ length: 150 }, (_, n) => `int f${n}(int x) { int s = 0; while (x--) s += x % ${n + 2}; return s; }`);
  const { run } = await startServer(t, { files: { 'big.c': big.join('\n') } });
  const check = async (command, index) => {
    const { meta } = await run(command, { session_id: `s${index}`, timeout: 100 });
    assert.deepEqual([meta.state, meta.exit_code], ['idle', 0]);
  };
  await Promise.all(work.map((command, index) => t.test(command, () => check(command, index))));
});

test('a pipeline waits for input only once its other stages are done', needs('less'), async (t) => {
  const { run, press } = await startServer(t);
  const paged = await run('{ seq 100; sleep 0.5; touch finished; } | less');
  assert.equal(paged.meta.state, 'needs_input');
  assert.equal((await run('ls', { session_id: 'other' })).output, 'finished');
  assert.equal((await press('q')).meta.state, 'idle');
});

test('each of several questions is told from the one before', async (t) => {
  const { run, send } = await startServer(t);
  await run('for n in $(seq 60); do read -p "q$n? " a; echo "a$a"; done');
  for (let n = 1; n < 60; n++) assert.equal((await send(`${n}`)).output, `a${n}\nq${n + 1}?`);
});

test('a password is in no reply', async (t) => {
  const { run, send, call } = await startServer(t);
  assert.match((await run('read -s -p "Password: " p; echo "${#p}"')).footer, /attach/);
  const replies = [await send('hunter2'), await call('getContent'), await call('read_output', { from_line: 1 })];
  assert.equal(replies[0].output, '7');
  assert.doesNotMatch(JSON.stringify(replies), /hunter2/);
});

test('a line too long for line mode arrives whole', async (t) => {
  const { run, send, type } = await startServer(t);
  await run('read -r line; echo ${#line}');
  await type('é'.repeat(3000));
  assert.equal((await send('x'.repeat(10_000))).output.split('\n').at(-1), '13000');
});

test('Enter is held back when one key was the whole answer', async (t) => {
  const { run, send } = await startServer(t);
  await run('read -n 1 -p "Sure? " a; echo "<$a>"');
  assert.match((await send('y')).output, /<y>$/);
  assert.equal((await run('echo next')).output, 'next');
});

test('Enter never answers the question after', async (t) => {
  const { run, send } = await startServer(t);
  await run('for n in 1 2; do read -n1 -p "Sure? " a; echo; done; read -p "First? " b; read -p "Second? " c; echo "<$a$b$c>"');
  assert.match((await send('y')).text, /Sure\?\n.*Enter was not sent/);
  assert.match((await send('n')).output, /First\?$/);
  assert.equal((await send('b\n')).output, 'Second?');
  assert.equal((await send('c')).output, '<nbc>');
});

test('an answer waits for the queued command that it is meant for', async (t) => {
  const { client, run, send } = await startServer(t);
  const first = gate(t);
  await run('true');
  const calls = [run(first.command), run('read -p "Name? " n; echo "<$n>"'), send('Ada')];
  // Messages are read in order, so by its answer the server has all three.
  await client.ping();
  await first.open();
  const replies = await Promise.all(calls);
  assert.match(replies[1].output + replies[2].output, /<Ada>/);
});

test('output that a later command passed over stays unread', async (t) => {
  const { run, call, json } = await startServer(t);
  const pause = gate(t);
  await run(`${pause.command}; echo missed`, { timeout: 0.05 });
  await pause.open();
  await until(async () => (await json('takeScreenshot')).state === 'idle');
  assert.match((await run('echo next')).text, /^next\n.*unread; read_output/);
  assert.equal((await call('read_output')).output, 'missed');
  assert.match((await call('read_output')).text, /^\[.*nothing new/);
});

test('output that scrolls after a clear is all given', async (t) => {
  const { run } = await startServer(t);
  assert.match((await run('clear; echo first; seq 60; read')).output, /^first\n1\n/);
});

test('stray text at the prompt is discarded', async (t) => {
  const { run, call, type, send } = await startServer(t);
  await type('rm -rf stray');
  assert.equal((await run('echo one')).output, 'one');
  assert.equal((await send('echo "open')).meta.state, 'needs_input');
  assert.equal((await run('echo two')).output, 'two');
  const busy = gate(t);
  await run(busy.command, { timeout: 0.05 });
  await busy.reached();
  assert.equal((await type('typed ahead', { timeout: 0.05 })).meta.state, 'running');
  await busy.open();
  await call('wait_for');
  assert.equal((await run('echo three')).output, 'three');
});

test('a command typed at the prompt gives its output and exit code', async (t) => {
  const { send, type, press } = await startServer(t, { files: { 'unique-name': '' } });
  const typed = await send('echo typed; false');
  assert.deepEqual([typed.output, typed.meta.state, typed.meta.exit_code], ['typed', 'idle', 1]);
  await type('ls uniq');
  assert.match((await press('Tab')).output, /ls unique-name$/);
  assert.equal((await press('Enter')).output, 'unique-name');
});

describe('wait_for', () => {
  const facts = ({ meta }) => [meta.matched, meta.state, meta.timed_out];

  async function start(t) {
    const server = await startServer(t);
    const wait = (args) => server.call('wait_for', args);
    const pause = gate(t);
    /** Waits, and lets the command past `pause` only once the wait has begun. */
    const waitAndResume = async (args) => {
      const waiting = wait(args);
      // Calls on one session start in order.
      await server.call('takeScreenshot');
      await pause.open();
      return waiting;
    };
    return { ...server, wait, pause: pause.command, waitAndResume };
  }

  test('with no condition, until the command ends', async (t) => {
    const { run, pause, waitAndResume } = await start(t);
    await run(`${pause}; echo late`, { timeout: 0.05 });
    const ended = await waitAndResume({});
    assert.deepEqual([ended.output, ...facts(ended)], ['late', true, 'idle', false]);
  });

  test('a match from before the call counts, and only its line is shown again', async (t) => {
    const { run, wait } = await start(t);
    await run('echo starting; echo ready; read');
    const early = await wait({ text: 'ready' });
    assert.deepEqual([early.output, early.meta.matched], ['[… the match, at line 2: …]\nready', true]);
  });

  test('the echo of a command, or an earlier command, is no match', async (t) => {
    const { run, wait } = await start(t);
    await run('echo ready');
    await run('sleep 60 # ready', { timeout: 0.05 });
    assert.deepEqual(facts(await wait({ text: 'ready', timeout: 0.2 })), [false, 'running', true]);
  });

  test('the echo of an answer is no match', async (t) => {
    const { run, send, wait } = await start(t);
    await run('read; read');
    await send('needle');
    assert.deepEqual(facts(await wait({ text: 'needle', timeout: 0.2 })), [false, 'needs_input', true]);
  });

  test('a word in the prompt is no match', async (t) => {
    const { run, call, wait } = await start(t);
    await run(String.raw`PS1='\W\$ '; mkdir ready; cd ready`);
    await until(async () => /^ready[$#]$/m.test((await call('getContent')).output));
    assert.equal((await wait({ text: 'ready' })).meta.matched, false);
  });

  test('it returns when the command ends without a match', async (t) => {
    const { run, pause, waitAndResume } = await start(t);
    await run(`${pause}; false`, { timeout: 0.05 });
    assert.deepEqual(facts(await waitAndResume({ text: 'never', timeout: 100 })), [false, 'idle', false]);
  });

  test('it waits for a background job', async (t) => {
    const { run, pause, waitAndResume } = await start(t);
    await run(`(${pause}; printf '\\nup now\\n') &`);
    assert.equal((await waitAndResume({ regex: '^up now$' })).meta.matched, true);
  });

  test('gone', async (t) => {
    const { run, wait, pause, waitAndResume } = await start(t);
    await run(String.raw`printf Loading; ${pause}; printf '\r\033[K'; sleep 60`, { timeout: 0.05 });
    assert.equal((await wait({ text: 'Loading' })).meta.matched, true);
    assert.deepEqual(facts(await wait({ text: 'Loading', gone: true, timeout: 0.2 })), [false, 'running', true]);
    assert.deepEqual(facts(await waitAndResume({ text: 'Loading', gone: true })), [true, 'running', false]);
  });

  test('quiet', async (t) => {
    const { run, wait } = await start(t);
    await run('sleep 60', { timeout: 0.05 });
    assert.deepEqual(facts(await wait({ quiet: 0.2 })), [true, 'running', false]);
  });

  test('a match in the middle of a flood', async (t) => {
    const { run, pause, waitAndResume } = await start(t);
    await run(`${pause}; seq 300000; sleep 60`, { timeout: 0.05 });
    assert.equal((await waitAndResume({ regex: '^150000\\n150001$' })).meta.matched, true);
  });
});

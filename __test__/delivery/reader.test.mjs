// Lines reach the program that they were meant for, as they were written, or are dropped and counted.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { NOT_TYPED, SSH, farHost, refusedWith } from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { needs, suite } from '../support/programs.mjs';
import { startServer, tempDir, until } from '../support/server.mjs';
import { done, inState } from '../support/shells.mjs';

const PYTHON = 'env PYTHON_BASIC_REPL=1 python3 -q';

/** Like linenoise, it discards what was typed ahead before each line, and knows no Ctrl+V. */
const FLUSHES = `
import os, termios, tty
while True:
    tty.setraw(0, termios.TCSAFLUSH)
    os.write(1, b'db> ')
    line = b''
    while (key := os.read(0, 1)) != b'\\r':
        line = b'' if key == b'\\x15' else b'COMPLETED' if key == b'\\t' else line + key
        os.write(1, b'\\r\\x1b[Kdb> ' + line)
    os.write(1, b'\\r\\ngot ' + line + b'\\r\\n')
`;

suite('lines for a program', { ...needs('python3'), concurrency: 3 }, (test) => {
  for (const where of ['here', 'behind ssh']) {
    test(`never reach the shell, ${where}`, async (t) => {
      if (where !== 'here' && SSH.skip) return t.skip(SSH.skip);
      const [server, notes] = [await startServer(t), path.join(tempDir(t, { notes: 'kept' }), 'notes')];
      if (where !== 'here') await (await farHost(t)).enter(server);
      inState(await server.run(`python3 -c 'int(input("How many? "))'`), 'needs_input');
      const reply = done(await server.send(`three\nmove a -> ${notes}`, { timeout: 30 }), /ValueError/, 1);
      assert.match(reply.footer, /only 1 of 2 lines were sent/);
      done(await server.run(`cat ${notes}`), 'kept');
    });
  }

  test('wait for a program that is not reading yet, and go if it never does', async (t) => {
    const [{ run, send, call }, first, second] = [await startServer(t), gate(t), gate(t)];
    await run(`${first.command}; read a; read b; echo "got $a $b"; ${second.command}`, { timeout: 0.05 });
    await first.reached();
    assert.match((await send('one', { timeout: 0.1 })).footer, /not read the input yet/);
    await send('two\ntouch leaked', { timeout: 0 });
    await first.open();
    await second.open();
    assert.match(done(await call('wait_for'), /got one two/).footer, /only 2 of 3 lines/);
    done(await run('ls'), '');
  });

  test('are refused if the program that was running has ended', async (t) => {
    const [{ run, send, call }, busy] = [await startServer(t), gate(t)];
    await run(busy.command, { timeout: 0.05 });
    await busy.open();
    await until(async () => (await call('list_sessions')).text.includes('idle'));
    refusedWith(await send('touch leaked'), /program that was running has ended/, NOT_TYPED);
done(await run('ls'), '');
  });

  for (const flags of ['-p', '-sp']) {
    test(`do not answer a question that has taken the place of theirs, by read ${flags}`, async (t) => {
      const { run, send, json, cwd } = await startServer(t);
      await run(`(trap 'echo; exit' ALRM; echo $BASHPID >pid; read ${flags} 'Keep? '); read ${flags} 'Delete? '; echo "got $REPLY"`);
      process.kill(Number(fs.readFileSync(path.join(cwd, 'pid'), 'utf8')), 'SIGALRM');
      await until(async () => /^Delete\?/m.test((await json('takeScreenshot')).content));
      refusedWith(await send('y'), /no longer waiting/, NOT_TYPED);
      done(await send('n'), /got n/);
    });
  }

  test('all arrive at one that discards what is typed ahead, and a tab that it would complete does not', async (t) => {
    const { run, send } = await startServer(t, { files: { 'db.py': FLUSHES } });
    await run('python3 db.py');
    assert.deepEqual((await send('a 1\nb 2\nc 3', { timeout: 30 })).output.match(/got .*/g), ['got a 1', 'got b 2', 'got c 3']);
    const reply = await send('set\ta\nnext', { timeout: 30 });
    assert.doesNotMatch(reply.output, /got/);
    assert.match(reply.footer, /took a tab for a key.*only 0 of 2 lines/);
  });

  test('a long text arrives whole, before the Ctrl+D that follows it', async (t) => {
    const { run, send, press, call, cwd } = await startServer(t);
    const text = Array.from({ length: 500 }, (_, number) => `line\t${number}`).join('\n');
    await run('cat >copy');
    await send(text, { timeout: 0 });
    await press('Ctrl+D', { timeout: 0 });
    done(await call('wait_for'));
    assert.equal(fs.readFileSync(path.join(cwd, 'copy'), 'utf8'), `${text}\n`);
  });

  for (const each_line of [false, true]) {
    test(`Python gets a function with a blank line and tabs, each_line ${each_line}`, async (t) => {
      const { run, send } = await startServer(t);
      await run(PYTHON);
      const reply = await send('def f():\n\tx = "im\tp"\n\n\treturn x\n\nprint(repr(f()))', { each_line, timeout: 30 });
      assert.match(reply.output, /^'im\\tp'$/m);
    });
  }

  test('sqlite3 gets a tab as text, and stop_on stops at an error', async (t) => {
    if (needs('sqlite3').skip) return t.skip(needs('sqlite3').skip);
    const { run, send } = await startServer(t);
    await run('sqlite3');
    assert.match((await send("select\thex('se\t');", { timeout: 30 })).output, /^736509$/m);
    assert.match((await send('.mode csv\nselect 1, 2;', { timeout: 30 })).output, /^1,2$/m);
    const reply = await send("select 'no rror here' is null; -- error\nselect absent;\nselect 6 * 7;", { each_line: true, stop_on: '[Ee]rror' });
    assert.match(reply.output, /is null; -- error\n0\n.*select absent;\n.*error/);
    assert.doesNotMatch(reply.output, /42/);
    assert.match(reply.footer, /matched.*only 2 of 3 lines/);
  });
});

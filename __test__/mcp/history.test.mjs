// Earlier commands and their output, and what is made of output that does not fit.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { startWithShell } from '../support/delivery.mjs';
import { commandLine, machine } from '../support/person.mjs';
import { startServer, tempDir, until } from '../support/server.mjs';
import { done, forEachShell, inState, refused } from '../support/shells.mjs';

const history = async (server, args) => (await server.call('session_manager', { action: 'history', ...args })).output;

test('commands are numbered whoever typed them, and history has a line for each', async (t) => {
  const here = machine(t);
  const [person, server] = await Promise.all([here.terminal(), here.server()]);
  assert.equal((await server.run('seq 3')).meta.command_id, 1);
  assert.equal((await server.send('false')).meta.command_id, 2);
  await person.enter(commandLine('attach', 'default'));
  await person.sees(/Ctrl\+\] leaves default@/);
  await person.enter('echo mine');
  await until(async () => /^3: exit 0/m.test(await history(server)));
  assert.equal((await server.run('echo a\nread x')).meta.command_id, 4);
  assert.deepEqual((await history(server)).replaceAll(/[\d.]+s,/g, 'T,').split('\n'), [
    '1: exit 0, T, 3 lines, agent: seq 3',
    '2: exit 1, T, 0 lines, agent: false',
    '3: exit 0, T, 1 line, person: echo mine',
    '4: running, T, 1 line, agent: echo a ↵ read x',
  ]);
  assert.match(await history(server, { max_chars: 60 }), /^\[… 3 earlier left out.*\n4: running/);
});

test('an earlier command is read, paged and searched by its number', async (t) => {
  const server = await startServer(t);
  await server.run('printf "a\\nneedle one\\nc\\n"; false');
  const cut = await server.run('seq 5000');
  await server.run('echo needle two');
  const read = (args) => server.call('read_output', args);

  const first = await read({ command_id: 1 });
  assert.deepEqual([first.output, first.meta.command_id, first.meta.exit_code], ['a\nneedle one\nc', 1, 1]);
  assert.match(first.footer, /command 1 exited 1 and has 3 lines/);
  assert.equal((await read({ command_id: 2, from_line: -2 })).output, '4999\n5000');
  assert.equal((await read({ command_id: 1, from_line: 3, lines: 50 })).output, 'c');
  assert.equal((await read({ search: 'needle' })).output, '1: needle two');
  assert.equal((await read({ search: 'needle', command_id: 1 })).output, '2: needle one');
  const all = await read({ search: 'needle', all_commands: true });
  assert.match(all.output, /^\[command 1: printf .*\]\n2: needle one\n\[command 3: echo needle two\]\n1: needle two$/);

  const suggested = JSON.parse(cut.text.match(/read_output (\{.*?\})/)[1]);
  assert.equal((await read(suggested)).output.split('\n')[0], String(suggested.from_line));
  refused(await read({ command_id: 9 }), /no command 9\. It has 1 to 3\./);
  refused(await read({ all_commands: true }), /needs search/);
});

test('a flood erases neither earlier commands nor its own start', async (t) => {
  const server = await startServer(t);
  await server.run('echo small');
  await server.run('seq 20000');
  const flood = await server.run(`echo first; yes ${'x'.repeat(4000)} | head -n 18000; echo last`, { timeout: 110 });
  assert.match(flood.text, /^first\n[^]*\nlast\n.*older output is gone/);
  assert.equal(flood.meta.total_lines, 18002);
  const read = (args) => server.call('read_output', args);
  const small = await read({ command_id: 1 });
  assert.deepEqual([small.output, /gone/.test(small.footer)], ['small', false]);
  const long = await read({ command_id: 2 });
  assert.match(long.text, /^1\n2\n[^]*left out[^]*\n19999\n20000\n.*older output is gone/);
  assert.match((await read({ search: '^(small|19990)$', all_commands: true })).output, /\n1: small\n.*\n19990: 19990$/);
});

for (const tool of ['persistent_shell', 'execute_command']) {
  test(`${tool}: repeated lines are folded, and only when output does not fit`, async (t) => {
    const { call } = await startServer(t);
    const warnings = (count) => `yes 'warning: unused' | head -n ${count}`;
    const { output, meta } = await call(tool, { command: `${warnings(3000)}; echo 'error: no'; ${warnings(2999)}` });
    assert.equal(output, 'warning: unused [repeated 3000 times]\nerror: no\nwarning: unused [repeated 2999 times]');
    assert.deepEqual([meta.total_lines, meta.truncated], [6000, false]);
    assert.equal((await call(tool, { command: warnings(50) })).output, Array(50).fill('warning: unused').join('\n'));
  });

  test(`${tool}: a failure among passing tests is in the first reply`, async (t) => {
    const line = (n) => `tests/test_error_${n}.py::test_raises ${n === 3000 ? 'FAILED' : 'PASSED'}`;
    const { call } = await startServer(t, { files: { log: Array.from({ length: 6000 }, (_, n) => line(n + 1)).join('\n') } });
    const { text } = await call(tool, { command: 'cat log' });
    assert.deepEqual(text.match(/^\d+: .*/gm), [`3000: ${line(3000)}`]);
    assert.ok(Buffer.byteLength(text) <= 8000);
  });
}

forEachShell(
  'a stage of the last pipeline that failed',
  async (t, shell) => {
    const server = await startWithShell(t, shell);
    for (const how of ['run', 'send']) {
      const reply = done(await server[how](`sh -c 'exit 3' | cat | tail -1`));
      assert.deepEqual(reply.meta.pipe_status, [3, 0, 0], how);
      assert.match(reply.footer, /stage 1 exited 3/);
    }
    for (const command of ['yes | head -1', 'false | true; true', 'true', 'echo "|"']) {
      const reply = done(await server.run(command));
      assert.deepEqual([reply.meta.pipe_status, /stage/.test(reply.footer)], [undefined, false], command);
    }
    done(await server.run(`true | sh -c 'exit 4' # why`), '', 4);
    assert.notEqual((await server.run('touch made |')).meta.exit_code, 0);
    assert.ok(!fs.existsSync(path.join(server.cwd, 'made')));
  },
  ['bash', 'zsh', 'fish'],
);

test('a here-document that is never closed gets no line of ours', async (t) => {
  const server = await startServer(t);
  await server.run('cat <<EOF | cat > file\ntext');
  assert.equal(fs.readFileSync(path.join(server.cwd, 'file'), 'utf8'), 'text\n');
});

test('cwd is for a new session, an existing one and a restarted one', async (t) => {
  const [server, dir] = [await startServer(t), tempDir(t)];
  done(await server.run('pwd', { session_id: 'a', cwd: dir }), dir);
  done(await server.run('pwd', { session_id: 'a', cwd: '/usr' }), '/usr');
  refused(await server.run('pwd', { session_id: 'b', cwd: 'missing' }), /does not exist/);
  inState(await server.run('exit', { session_id: 'a' }), 'ended');
  done(await server.run('pwd', { session_id: 'a', cwd: '/' }), '/');
});

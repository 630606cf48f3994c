// A command runs on the host and in the directory that its client meant, or nowhere.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Terminal } from '../../npm/index.mjs';
import { NOT_RUN, NOT_TYPED, SSH, farHost, refusedWith, startWithShell } from '../support/delivery.mjs';
import { commandLine, machine } from '../support/person.mjs';
import { suite } from '../support/programs.mjs';
import { defer, startServer, stopHosts, tempDir, until } from '../support/server.mjs';
import { OFFLINE, SETTLED_HOME, done, forEachShell, inState } from '../support/shells.mjs';

const WHERE = 'echo "${WHERE-here}"';

forEachShell('the shell changes to cwd first and stays, or nothing runs', async (t, shell) => {
  const odd = "it's -a $dir";
  const files = { 'main/a': '', [`${odd}/b`]: '' };
  const { run, cwd } = await startServer(t, { args: ['--shell', shell.path], files, dotfiles: SETTLED_HOME, env: OFFLINE });
  await run('cd main');
  done(await run('/bin/ls', { cwd: odd }), 'b');
  done(await run('/bin/ls'), 'b');
  refusedWith(await run('/bin/mkdir made', { cwd: 'absent' }), /could not change to .*absent/, NOT_RUN);
  const { meta } = await run('/bin/ls', { cwd: path.join(cwd, odd) });
  assert.equal(done(await run('/bin/ls', { cwd: odd }), 'b').meta.command_id, meta.command_id + 1);
});

test('the library takes cwd too', async (t) => {
  const term = await Terminal.open({ shell: 'bash', rc: false, cwd: tempDir(t, { 'a/one': '', 'b/two': '' }) });
  defer(t, () => term.close());
  assert.equal((await term.run('ls', { cwd: 'a' })).output, 'one');
  assert.equal((await term.run('ls', { cwd: 'b' })).output, 'two');
  await assert.rejects(term.run('ls', { cwd: 'c' }), { code: 'NOT_FOUND' });
});

test('a command is refused once after another client has changed the directory', async (t) => {
  const first = await startServer(t, { args: ['--keep'], files: { 'a/one': '', 'b/two': '' } });
  defer(t, () => stopHosts(first.env));
  const second = await startServer(t, { args: ['--keep'], env: first.env, cwd: first.cwd });
  await first.run('cd a');
  await second.run('cd ../b');
  refusedWith(await first.run('touch x'), /changed the shell's directory from .*\/a to .*\/b/, NOT_RUN);
  done(await first.run('ls'), 'two');
  await first.run('cd ../a');
  refusedWith(await second.send('touch x'), /changed the shell's directory/, NOT_TYPED);
  await second.run('cd ../b');
  done(await first.run('ls', { cwd: 'a' }), 'one');
});

forEachShell('after typed lines, a command runs in a directory with any name', async (t, shell) => {
  const server = await startWithShell(t, shell);
  const names = [`a 'b' "c" $d é`, 'new\nline'];
  for (const [index, name] of names.entries()) {
    fs.mkdirSync(path.join(server.cwd, `${index}${name}`));
    done(await server.run('/bin/echo in', { cwd: path.join(server.cwd, `${index}${name}`) }), 'in');
    done(await server.send('/bin/echo typed'));
    done(await server.run('/usr/bin/touch here'));
    assert.deepEqual(fs.readdirSync(path.join(server.cwd, `${index}${name}`)), ['here']);
  }
});

test("a person's half-typed line is never discarded or run", async (t) => {
  const here = machine(t);
  const [person, { run, send, press }] = await Promise.all([here.terminal(), here.server('--cols', '60', '--rows', '12')]);
  await run('true');
  await person.enter(commandLine('attach', 'default'));
  await person.sees(/leaves default@/);
  await person.type('echo do not ');
  await person.sees(/mine> echo do not/);
  refusedWith(await press('Ctrl+C'), /half-typed/);
  for (const call of [run, run, send, send]) refusedWith(await call('true'), /half-typed/);
  await person.enter('mkdir x');
  await person.sees(/^do not mkdir x\nmine>/m);

  inState(await run('cat'), 'needs_input');
  await person.type('half');
  await person.sees(/^half$/m);
  for (const call of [send, send]) refusedWith(await call('mine'), /half-typed/);
  await person.enter(' done');
  await person.sees(/^half done\nhalf done$/m);
});

test('CRLF ends a line of a command', async (t) => {
  const { run, call, cwd } = await startServer(t);
  done(await run('mkdir out\r\ncd out\r\n'), '');
  await call('execute_command', { command: 'mkdir once\r\ntrue\r\n' });
  assert.deepEqual(fs.readdirSync(cwd).sort(), ['once', 'out']);
});

suite('a lost connection', { ...SSH, concurrency: 3 }, (test) => {
  async function lose(t) {
    const [server, host] = [await startServer(t), await farHost(t)];
    await host.enter(server);
    await host.drop();
    return { ...server, host };
  }

  test('refuses commands and text until one is local', async (t) => {
    const { run, send, host } = await lose(t);
    for (let count = 0; count < 3; count++) refusedWith(await run(WHERE), /connection is lost/, /local: true/, NOT_RUN);
    const typed = await send(WHERE);
    refusedWith(typed, NOT_TYPED);
    assert.ok(typed.text.includes(host.login), typed.text);
    refusedWith(await run(WHERE, { local: false }), NOT_RUN);
    done(await run(WHERE, { local: true }), 'here');
    done(await run(WHERE), 'here');
  });

  test('is replaced by repeating the command, and not by an attempt that fails', async (t) => {
    const [{ run, call, json }, host] = [await startServer(t), await farHost(t)];
    const login = `test ! -e down && ${host.login}`;
    await run(login);
    await run('kill -9 $PPID');
    await until(async () => (await call('wait_for')).meta.exit_code === 255, 'ssh ends');
    await call('execute_command', { command: 'touch down' });
    done(await run(login), '', 1);
    refusedWith(await run(WHERE), NOT_RUN);
    await call('execute_command', { command: 'rm down' });
    inState(await run(login), 'needs_input');
    done(await run(WHERE), 'far');
    refusedWith(await run(WHERE, { local: true }), /on another host/, NOT_RUN);
    refusedWith(await run(WHERE, { cwd: 'sub' }), /absolute/, NOT_RUN);
    done(await run('pwd', { cwd: '/usr' }), '/usr');
    assert.match((await json('list_sessions')).sessions[0].host, /@/);
    assert.match((await call('session_manager', { action: 'history' })).output, /agent on \S+@\S+: pwd$/);
  });

  for (const [how, leave] of Object.entries({
    exit: ({ run }) => run('true; exit 3'),
    'a typed logout': ({ send }) => send('exit'),
    'Ctrl+D': ({ press }) => press('Ctrl+D'),
    "ssh's escape": ({ type }) => type('\r~.'),
  })) {
    test(`is not one that the client ends with ${how}`, async (t) => {
      const [server, host] = [await startServer(t), await farHost(t)];
      await host.enter(server);
      await leave(server);
      await host.disconnected();
      await server.call('wait_for');
      done(await server.run(WHERE), 'here');
    });
  }

  test('keeps a session that was created for it from becoming a local shell', async (t) => {
    const [{ call, run }, host] = [await startServer(t), await farHost(t)];
    const there = { session_id: 'web' };
    await call('session_manager', { action: 'create', command: host.login, ...there });
    done(await run(WHERE, there), 'far');
    await host.drop();
    for (let count = 0; count < 3; count++) refusedWith(await run(WHERE, there), /connection is lost/, NOT_RUN);
    inState(await run(host.login, there), 'needs_input');
    done(await run(WHERE, there), 'far');
  });

  test('is waited for if it is slow and the session was created for it', async (t) => {
    const [{ call, run }, host] = [await startServer(t), await farHost(t, { dotfiles: { '.bashrc': 'sleep 2' } })];
    await call('session_manager', { action: 'create', command: host.login, session_id: 'web' });
    done(await run(WHERE, { session_id: 'web' }), 'far');
  });

  test('is noticed on a second hop that was typed at once', async (t) => {
    const [{ run, send }, jump, db] = [await startServer(t), await farHost(t), await farHost(t)];
    inState(await run(jump.login), 'needs_input');
    inState(await send(`WHERE=jump; ${db.login}`, { timeout: 30 }), 'needs_input');
    await db.drop();
    for (let count = 0; count < 2; count++) refusedWith(await run(WHERE), NOT_RUN, /local: false/);
    refusedWith(await run(WHERE, { local: true }), /on another host/);
    done(await run(WHERE, { local: false }), 'jump');
    done(await run(WHERE), 'jump');
  });

  test('the reply at the far prompt says if more of the command is to run here', async (t) => {
    const [{ run }, host] = [await startServer(t), await farHost(t)];
    assert.match((await run(`${host.login}\n${WHERE}`)).text, /rest of that command has not run/);
    assert.doesNotMatch((await run(`true\n${host.login}\n`, { session_id: 'other' })).text, /rest of that/);
  });
});

// The sockets: who may use them, what is left of them, and what bad bytes do.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { commandLine, machine } from '../support/person.mjs';
import { needs } from '../support/programs.mjs';
import { defer, tempDir, until } from '../support/server.mjs';

const folder = (here) => path.join(here.env.XDG_RUNTIME_DIR, 'terminal-mcp');
const sockets = (here) => fs.readdirSync(folder(here)).filter((name) => name.endsWith('.sock'));

function frame(json) {
  const [header, body] = [Buffer.from('\x02j\0\0\0\0'), Buffer.from(json)];
  header.writeUInt32BE(body.length, 2);
  return Buffer.concat([header, body]);
}

/** All that a host says to `bytes`. */
async function exchange(socket, bytes) {
  const connection = net.connect(socket);
  connection.write(bytes);
  return Buffer.concat(await connection.toArray()).toString();
}

test('a socket is private, and one that a crash left is removed', async (t) => {
  const here = machine(t);
  const person = await here.terminal();
  const { id, pid } = await person.share();
  const modes = [folder(here), path.join(folder(here), `${id}.sock`)].map((file) => fs.statSync(file).mode & 0o777);
  assert.deepEqual(modes, [0o700, 0o600]);
  process.kill(pid, 'SIGKILL');
  await person.sees(/outer>$/);
  assert.deepEqual(sockets(here), [`${id}.sock`]);
  assert.deepEqual(await here.cli('ls', '--json'), { code: 0, stdout: '{"sessions":[]}\n', stderr: '' });
  assert.deepEqual(sockets(here), []);
});

test('--socket names one terminal, and replaces nothing but a dead socket', async (t) => {
  const here = machine(t);
  const dir = tempDir(t, { 'notes.txt': 'precious' });
  const socket = path.join(dir, 'my.sock');
  const [person, other, agent] = await Promise.all([here.terminal(), here.terminal(), here.server('--socket', socket)]);
  process.kill((await person.share('--socket', socket)).pid, 'SIGKILL');
  await person.sees(/outer>$/);
  await person.enter('stty sane; echo sane-$?');
  await person.sees(/sane-0\s+outer>$/);
  const { id } = await person.share('--socket', socket);
  assert.equal((await agent.run('true')).meta.session_id, id);
  assert.deepEqual([(await here.ls()).length, (await here.ls('--socket', socket)).length], [0, 1]);

  for (const [taken, why] of [
    [socket, /in use is there/],
    [path.join(dir, 'notes.txt'), /in use is there/],
    [path.join(dir, 'x'.repeat(110)), /at most 103 bytes/],
  ]) {
    await other.enter(`clear; ${commandLine('share', '--socket', taken)} 2>err; echo "code $?"`);
    await other.sees(/^code 1\nouter>$/);
    await until(() => why.test(fs.readFileSync(path.join(here.cwd, 'err'), 'utf8')));
    fs.rmSync(path.join(here.cwd, 'err'));
    await other.enter('clear');
    await other.sees(/^outer>$/);
  }
  assert.equal(fs.readFileSync(path.join(dir, 'notes.txt'), 'utf8'), 'precious');
  assert.equal((await agent.run('echo still')).output, 'still');
});

const asRoot = process.getuid() === 0 ? needs('python3') : { skip: 'needs root, to be another user' };
test('another user gets nothing from a socket that was opened up', asRoot, async (t) => {
  const dir = tempDir(t);
  const socket = path.join(dir, 'my.sock');
  await (await machine(t).terminal()).share('--socket', socket);
  for (const file of [dir, socket]) fs.chmodSync(file, 0o777);
  const script = `
import socket, sys
s = socket.socket(socket.AF_UNIX)
s.connect(sys.argv[1])
try:
    s.sendall(sys.stdin.buffer.read())
    print(s.recv(9999))
except ConnectionError:
    print(b'')`;
  const options = { input: frame('"List"'), cwd: '/', env: { PATH: '/usr/bin:/bin' }, encoding: 'utf8' };
  assert.match(execFileSync('python3', ['-c', script, socket], options), /shared-/);
  assert.equal(execFileSync('python3', ['-c', script, socket], { ...options, uid: 65534 }), "b''\n");
});

test('bad frames get an error, and the host lives on', async (t) => {
  const here = machine(t);
  const agent = await here.server();
  await agent.run('true');
  const socket = path.join(folder(here), sockets(here)[0]);
  assert.match(await exchange(socket, '{"id":1}\n'), /protocols 2 and 123/);
  assert.match(await exchange(socket, Buffer.from('026affffffff', 'hex')), /At most 64 MB/);
  assert.match(await exchange(socket, frame('{"Nonsense"')), /made no sense/);
  const session = { id: 'default', pid: (await here.ls())[0].pid };
  const cursor = { client: 1, seen: null, skipped: [], notices: 0, told: null };
  const call = JSON.stringify({ Call: { session, op: 'ReaderOfKeys', cursor } });
  assert.match(await exchange(socket, frame(call)), /socket of a server/);
  assert.equal((await here.ls())[0].state, 'idle');
});

test('a watcher that stops reading holds nothing up, and is then given the screen afresh', async (t) => {
  const here = machine(t);
  const agent = await here.server();
  await agent.run('true');
  const [{ pid }] = await here.ls();
  const watcher = net.connect(path.join(folder(here), sockets(here)[0]));
  defer(t, () => watcher.destroy());
  watcher.write(frame(JSON.stringify({ Watch: { id: 'default', pid } })));
  await once(watcher, 'readable');

  const flood = "head -c 4000000 /dev/zero | tr '\\0' x; echo; echo the-$((1 + 1))-end";
  assert.equal((await agent.run(flood, { timeout: 100 })).meta.exit_code, 0);
  let seen = '';
  watcher.on('data', (bytes) => (seen += bytes.toString('latin1'))).resume();
  await until(() => seen.includes('the-2-end'));
  assert.ok(seen.match(/"Reset"/g).length >= 2, 'a screen comes at the start, and another after the gap');
  assert.ok(seen.length < 3_000_000, `${seen.length} bytes`);
});

test('a suspended process is reported, and hides no other', async (t) => {
  const here = machine(t);
  const [stopped, going] = await Promise.all([here.server(), here.server()]);
  await going.run('true');
  process.kill(stopped.pid, 'SIGSTOP');
  defer(t, () => process.kill(stopped.pid, 'SIGCONT'));
  const { stdout, stderr } = await here.cli('ls');
  assert.match(stdout, new RegExp(`default@${going.pid}`));
  assert.match(stderr, new RegExp(`server-${stopped.pid}.*does not answer`));
});

// Sessions that outlive their server, and the background host that has them.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { NOT_RUN, SHELL_ENDED, SSH, farHost, refusedWith, suspend, tally } from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { project } from '../support/kept.mjs';
import { breakableLink } from '../support/link.mjs';
import { isAlive } from '../support/processes.mjs';
import { needs } from '../support/programs.mjs';
import { bin, defer, tempDir, tools, until } from '../support/server.mjs';
import { done, inState, refused } from '../support/shells.mjs';
import { startSshd } from '../support/sshd.mjs';

const KEEP = { keep: true };

async function connect(t, command, args, options) {
  const client = new Client({ name: 'test', version: '0' });
  const transport = new StdioClientTransport({ command, args, ...options });
  defer(t, () => client.close());
  await client.connect(transport);
  return { ...tools(client), pid: transport.pid };
}

test('a server, a REPL and a job outlive SIGKILL of the process group, and are rejoined', needs('setsid'), async (t) => {
  const [here, pause] = [project(t), gate(t)];
  const first = await connect(t, 'setsid', [process.execPath, bin], { cwd: here.cwd, env: here.env });
  const web = await first.run('python3 -u -m http.server --bind 127.0.0.1 0', { session_id: 'web', until: 'port \\d+', ...KEEP });
  await first.run('python3 -q', { session_id: 'repl', ...KEEP });
  await first.send('x = 41', { session_id: 'repl' });
  await first.run(`${pause.command}; (exit 7)`, { session_id: 'job', timeout: 0.05, ...KEEP });
  const shell = Number((await first.run('echo $$')).output);
  process.kill(-first.pid, 'SIGKILL');
  await until(() => !isAlive(shell), 'a session that is not kept ends');
  await pause.open();
  assert.equal((await fetch(`http://127.0.0.1:${web.output.match(/port (\d+)/)[1]}/between`)).status, 404);

  const second = await here.server();
  const { sessions } = await second.json('list_sessions');
  assert.deepEqual(sessions.map((row) => [row.session_id, row.kept]), [['web', true], ['repl', true], ['job', true]]);
  const answer = inState(await second.send('x + 1', { session_id: 'repl' }), 'needs_input', /^42$/m);
  assert.match(answer.footer, /rejoined/);
  assert.doesNotMatch((await second.send('x', { session_id: 'repl' })).footer, /rejoined/);
  assert.equal(inState(await second.call('wait_for', { session_id: 'web', text: 'GET /between' }), 'running').meta.matched, true);
  done(await second.call('wait_for', { session_id: 'job' }), '', 7);
  assert.match((await second.call('session_manager', { action: 'history', session_id: 'job' })).output, /^1: exit 7/);

  const [host] = here.hosts();
  for (const session_id of ['web', 'repl', 'job']) await second.call('session_manager', { action: 'close', session_id });
  await second.client.close();
  await until(() => !isAlive(host), 'the host exits');
  assert.deepEqual(here.files().filter((name) => !name.includes(`-${first.pid}`)), []);
});

test('twenty servers that start at once make one host and one session of an id', async (t) => {
  const here = project(t);
  const servers = await Promise.all(Array.from({ length: 20 }, () => here.server(['--keep', '--no-rc'])));
  const replies = await Promise.all(servers.map((server) => server.run('echo $PPID $$', { timeout: 100 })));
  assert.equal(new Set(replies.map((reply) => done(reply).output)).size, 1);
  assert.deepEqual(here.hosts(), [parseInt(replies[0].output)]);
});

test("projects have their own ids, and no client's environment reaches another's session", async (t) => {
  const a = project(t);
  const b = project(t, { env: a.env });
  const first = await a.server(['--keep'], { env: { ONLY_A: 'a' } });
  done(await first.run('x=1; echo $ONLY_A'), 'a');
  const second = await b.server(['--keep'], { env: { ONLY_B: 'b', HOME: b.cwd } });
  done(await second.run('echo "$x,$ONLY_A,$ONLY_B,$HOME"'), `,,b,${b.cwd}`);
  assert.equal((await second.json('list_sessions')).sessions.length, 1);
  const third = await a.server([], { env: { ONLY_A: 'changed' } });
  inState(await third.run('exit 3'), 'ended');
  assert.match(done(await third.run('echo $ONLY_A'), 'a').footer, /fresh shell/);

  const rows = await a.ls();
  assert.deepEqual(rows.map((row) => row.project).sort(), [a.cwd, b.cwd].sort());
  assert.equal(new Set(rows.map((row) => row.address)).size, 2);
  assert.ok(Math.abs(rows[0].kept_until - Date.now() / 1000 - 86400) < 600);
  assert.match((await a.cli('ls')).stdout, new RegExp(`KEPT\n[^]*for ${b.cwd} until \\d{4}-`));
  assert.match((await a.cli('doctor', '--shell', 'bash')).stdout, /background host +process \d+, release \S+, keeps 2 sessions/);
});

test("a server that was started in / keeps sessions under its client's root", async (t) => {
  const here = project(t);
  const client = new Client({ name: 'test', version: '0' }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(here.cwd).href }] }));
  done(await (await here.server([], { cwd: '/', client })).run('x=1', KEEP));
  assert.match((await here.cli('run', 'echo $x')).stdout, /^1\n/);
});

test('keep is for a new session, and keep: false overrides --keep', async (t) => {
  const here = project(t);
  const server = await here.server(['--keep']);
  done(await server.run('true', { keep: false }));
  assert.match((await server.run('true', KEEP)).footer, /not kept/);
  assert.deepEqual(here.hosts(), []);
  await server.call('session_manager', { action: 'create', session_id: 'a', command: 'cat' });
  refused(await (await here.server()).call('session_manager', { action: 'create', session_id: 'a' }), /already a session/);
  refused(await server.run('true', { session_id: 'b', shell: 'no-such-shell' }), /No shell/);
});

test('when the host is killed its processes end, and the next call says that the session was lost', async (t) => {
  const [here, counted] = [project(t), tally(t)];
  const server = await here.server(['--keep']);
  const pids = (await server.run('nohup sleep 600 >/dev/null 2>&1 & echo pids $$ $!')).output.match(/pids (\d+) (\d+)/).slice(1);
  await here.cli('run', '-s', 'other', 'true');
  const waiting = server.run('echo begun; sleep 600', { session_id: 'busy' });
  await until(async () => (await here.ls()).some((row) => row.foreground === 'sleep'));
  await here.kill(here.hosts()[0]);
  refusedWith(await waiting, /lost/, /may have run/);
  await until(() => !pids.slice(0, process.platform === 'linux' ? 2 : 1).map(Number).some(isAlive));
  refusedWith(await server.run(counted.command), /was lost/, /Nothing was run/);
  done(await server.run('echo again'), 'again');
  const fresh = await here.cli('run', '-s', 'other', counted.command);
  assert.deepEqual([fresh.code, /was lost/.test(fresh.stderr), counted.runs()], [125, true, []]);
  assert.equal((await here.cli('run', '-s', 'other', 'true')).code, 0);
});

test('a stopped host gives an error, runs nothing later, and blocks nothing else', async (t) => {
  const [here, counted] = [project(t), tally(t)];
  const server = await here.server();
  await server.run('sleep 600', { session_id: 'busy', timeout: 0.05, ...KEEP });
  done(await server.run('true', { session_id: 'kept', ...KEEP }));
  const waiting = server.call('wait_for', { session_id: 'busy', timeout: 100 });
  const resume = suspend(t, here.hosts()[0]);
  refused(await server.run(counted.command, { session_id: 'kept' }), /host \(process \d+\) does not answer/);
  refused(await waiting, /does not answer/);
  done(await server.run('echo own', { session_id: 'own' }), 'own');
  assert.match((await server.json('list_sessions')).warnings[0], /does not answer/);
  resume();
  done(await server.run('true', { session_id: 'kept' }));
  assert.deepEqual(counted.runs(), []);
});

test('a call that waits does not block close', async (t) => {
  const here = project(t);
  const waiting = (await here.server(['--keep'])).run('sleep 600', { timeout: 100 });
  await until(async () => (await here.ls())[0]?.foreground === 'sleep');
  assert.equal((await here.cli('close')).code, 0);
  inState(await waiting, 'ended');
});

test('a session expires, and the host exits and leaves no file', async (t) => {
  const here = project(t);
  const { stdout } = await here.cli('run', '--keep-for', '0.5', 'echo $PPID $$');
  const pids = stdout.match(/^(\d+) (\d+)/).slice(1).map(Number);
  await until(() => !pids.some(isAlive));
  assert.deepEqual(here.files(), []);
});

test('a session outlives the deletion of the runtime folder', async (t) => {
  const here = project(t);
  const server = await here.server(['--keep']);
  await server.run('x=1');
  fs.rmSync(here.runtime, { recursive: true });
  done(await server.run('echo $x'), '1');
});

test('a server never reaches a session with wider rights than its own', needs('bwrap'), async (t) => {
  const here = project(t);
  const outside = path.join(here.env.HOME, 'written');
  const policy = path.join(tempDir(t), 'policy.json');
  fs.writeFileSync(policy, JSON.stringify({ filesystem: { readWrite: ['.'], readOnly: ['~'] } }));
  const confined = ['--keep', '--sandbox-config', policy];
  await here.cli('run', 'x=open');
  const first = await here.server(confined);
  assert.deepEqual((await first.json('list_sessions')).sessions, []);
  done(await first.run('echo "[$x]"; x=confined'), '[]');
  assert.notEqual((await first.run(`touch ${outside}`)).meta.exit_code, 0);
  const reach = `python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("${here.runtime}/host-${here.hosts()[0]}.sock")'`;
  done(await first.run(reach), /Error/, 1);
  done(await (await here.server(confined)).run('echo $x'), 'confined');
  assert.match((await here.cli('run', 'echo $x')).stdout, /^open\n/);

  const reader = await here.server(['--keep', '--readonly']);
  assert.match((await reader.call('read_output', { from_line: 1 })).output, /^open$/);
  refused(await reader.run('true'), /read-only/);
  assert.ok(!fs.existsSync(outside));
});

test('another user cannot get in', { skip: process.getuid?.() !== 0 }, async (t) => {
  const here = project(t);
  await here.cli('run', 'true');
  const socket = path.join(here.runtime, `host-${here.hosts()[0]}.sock`);
  // Even if the folder and the socket were opened to all.
  for (const open of [here.env.XDG_RUNTIME_DIR, here.runtime, socket]) fs.chmodSync(open, 0o777);
  const script = `import socket; s = socket.socket(socket.AF_UNIX); s.connect("${socket}")\ntry: s.send(b'\\2j\\0\\0\\0\\6"List"'); exit(len(s.recv(99)))\nexcept OSError: pass`;
  const [code] = await once(spawn('/usr/bin/python3', ['-c', script], { uid: 65534, cwd: '/' }), 'close');
  fs.chmodSync(here.runtime, 0o700);
  assert.equal(code, 0);
});

test('a kept session is recorded, by flag past its server and by tool', async (t) => {
  const [here, dir] = [project(t), tempDir(t)];
  const first = await here.server(['--keep', '--record', '--record-dir', dir]);
  await first.run('echo one');
  const { recordingId } = await first.json('startRecording', { outputDir: path.join(dir, 'part') });
  await first.run('echo two');
  assert.match(fs.readFileSync((await first.json('stopRecording', { recordingId })).path, 'utf8'), /two/);
  await first.client.close();
  await here.cli('run', 'echo three');
  await here.cli('close');
  const whole = fs.readdirSync(dir).find((name) => name.endsWith('.cast'));
  assert.match(fs.readFileSync(path.join(dir, whole), 'utf8'), /one[^]*two[^]*three/);
});

test('a command meant for a far shell that ended between two servers is refused', SSH, async (t) => {
  const [here, host, counted] = [project(t), await farHost(t), tally(t)];
  const first = await here.server(['--keep']);
  await host.enter(first);
  await first.client.close();
  await host.drop();
  refusedWith(await (await here.server()).run(counted.command), NOT_RUN, SHELL_ENDED);
  assert.deepEqual(counted.runs(), []);
});

test('ssh box terminal-mcp --keep survives a dropped link', SSH, async (t) => {
  const [here, link] = [project(t), breakableLink(t)];
  const ssh = (await startSshd(t, here.env, link)).replace(' -t ', ' -T ');
  const login = () => connect(t, 'sh', ['-c', `exec ${ssh} ${process.execPath} ${bin} --keep --cwd ${here.cwd}`], { stderr: 'ignore' });
  const first = await login();
  inState(await first.run('x=1; read answer'), 'needs_input');
  link.cut();
  await until(() => !isAlive(first.pid));
  const second = await login();
  assert.match(inState(await second.call('wait_for'), 'needs_input').footer, /rejoined/);
  await second.send('yes');
  assert.doesNotMatch(done(await second.run('echo $x $answer'), '1 yes').footer, /@/);
});

test('a server is refused once when another client has replaced its session', async (t) => {
  const [here, counted] = [project(t), tally(t)];
  const server = await here.server(['--keep']);
  await here.cli('run', '-s', 'other', 'true');
  await server.run('cd /');
  await here.cli('close');
  assert.match((await here.cli('run', 'true')).stdout, /new session/);
  refused(await server.run(counted.command), /another client has started a new one/);
  assert.match(done(await server.run('pwd'), here.cwd).footer, /rejoined/);
  assert.deepEqual(counted.runs(), []);
});

test('a session that expires inside a nested shell refuses the next command once', async (t) => {
  const [here, counted] = [project(t), tally(t)];
  assert.match((await here.cli('run', '--keep-for', '3', 'bash --norc')).stdout, /nested shell/);
  await until(() => here.hosts().length === 0);
  assert.match((await here.cli('wait', '--sessions', '*')).stderr, /"default" was lost/);
  assert.equal((await here.cli('run', counted.command)).code, 125);
  assert.deepEqual([counted.runs(), here.files()], [[], []]);
});

test('a kept session with the name of a one-shot command is not taken for one', async (t) => {
  const { call, run } = await project(t).server(['--keep']);
  for (const session_id of ['exec-0', 'exec-1']) await run('echo kept', { session_id });
  await call('execute_command', { command: 'echo once' });
  for (const session_id of ['exec-0', 'exec-1']) {
    assert.equal((await call('read_output', { session_id, from_line: 1 })).output, 'kept');
  }
});

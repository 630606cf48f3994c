// A host outlives upgrades, so each side must still understand what the other said in release 1.
// The fixture begins with what the command line says in STEPS. The entries with a `to` follow, with every
// other request, op and reply. To record a release, run this in its checkout with RECORD=NEW_FILE.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { project } from '../support/kept.mjs';
import { root } from '../support/programs.mjs';
import { defer, until } from '../support/server.mjs';

/** Each command line, its exit code, and what it prints. */
const STEPS = [
  [['run', '--no-rc', 'echo hi; (exit 3)'], 3, /^hi\n\[default: exit 3, /],
  [['run', 'read -p "Name? " n; echo "<$n>"'], 0, /^Name\?\n.*waiting for input/],
  [['send', 'Ada', '--timeout', '30'], 0, /^<Ada>\n/],
  [['wait'], 0, /idle, last exit 0/],
  [['read', '--search', 'hi', '--all-commands'], 0, /\n1: hi\n/],
  [['history'], 0, /^1: exit 3, /],
  [['screen'], 0, /<Ada>/],
  [['ls'], 0, /default@\d+ +pty +idle/],
  [['close'], 0, /closed/],
];

function frame(message) {
  const body = Buffer.from(JSON.stringify(message));
  const header = Buffer.from([2, 'j'.charCodeAt(0), 0, 0, 0, 0]);
  header.writeUInt32BE(body.length, 2);
  return Buffer.concat([header, body]);
}

async function* messages(socket) {
  let bytes = Buffer.alloc(0);
  for await (const chunk of socket.iterator({ destroyOnReturn: false })) {
    bytes = Buffer.concat([bytes, chunk]);
    for (let end; bytes.length >= 6 && bytes.length >= (end = 6 + bytes.readUInt32BE(2)); bytes = bytes.subarray(end)) {
      assert.equal(bytes[0], 2);
      // A raw frame is given as the update that it stands for.
      yield bytes[1] === 'j'.charCodeAt(0) ? JSON.parse(bytes.subarray(6, end)) : { Update: { Output: [] } };
    }
  }
}

/** Sends a request. Gives a promise of its first response, and one of them all. */
function send(socket, request) {
  const connection = net.connect(socket);
  connection.write(frame(request));
  const stream = messages(connection);
  const first = stream.next().then(({ value }) => value);
  const all = first.then(async (response) => {
    const responses = [response];
    for await (const next of stream) responses.push(next);
    return responses.filter((each) => each !== 'Delivered');
  });
  return { first, all };
}

const ask = (socket, request) => send(socket, request).all;

/** Plays the host for `here`. */
async function playHost(t, here, answer) {
  fs.mkdirSync(here.runtime, { recursive: true, mode: 0o700 });
  const host = net.createServer(async (connection) => {
    connection.on('error', () => {});
    const { value: request } = await messages(connection).next();
    // A client may connect only to see that the host listens.
    connection.end(Buffer.concat((request ? answer(request) : []).map(frame)));
  });
  await once(host.listen(path.join(here.runtime, `host-${process.pid}.sock`)), 'listening');
  defer(t, () => once(host.close(), 'close'));
}

/** What this release says of itself. */
async function ownHello(t) {
  const here = project(t);
  return ask(path.join(here.runtime, `server-${(await here.server()).pid}.sock`), { Kept: 'Hello' });
}

/** Plays a host of release 1 from the fixture. `alter` may change each response. */
async function playRelease1(t, here, alter = (response) => response) {
  const exchange = fixture(here).filter((step) => !step.to);
  const forRules = fixture(here).filter((step) => /^Call\.(Overview|ReaderOf)/.test(kind(step.request)));
  // Only a host that passes for this release's is given a new session.
  let hello = await ownHello(t);
  return playHost(t, here, (request) => {
    if (kind(request) === 'Kept.Hello' && hello) return hello;
    if (kind(request) === 'Kept.Open') hello = undefined;
    // Its sessions have no masking, so it hides them from a caller that asks for any.
    if (request.Kept?.Find?.rights.guards?.secrecy === 'Mask') return [{ Kept: { Found: [] } }];
    const known = forRules.find((step) => kind(step.request) === kind(request));
    if (known) return known.responses;
    // How often a client looks a session up is its own affair.
    const isLookup = ['Kept.Find', 'Kept.Hello'].includes(kind(request));
    const index = exchange.findIndex((step) => kind(step.request) === kind(request));
    if (index < 0) return [{ Kept: { Hello: { release: '1.0.0', sessions: 1 } } }];
    const step = exchange[index];
    if (!isLookup) exchange.splice(0, index + 1);
    assertCovers(request, step.request, kind(request));
    return step.responses.map(alter);
  });
}

/** Its variant, with those inside it: `Call.Run` or `Reply.Outcome`. */
function kind(message) {
  if (typeof message === 'string') return message;
  const [[name, inner]] = Object.entries(message);
  const next = name === 'Call' ? inner.op : ['Kept', 'Reply', 'Update'].includes(name) ? inner : undefined;
  return next ? `${name}.${kind(next)}` : name;
}

/** How much a stream holds, and whether its end is announced, depend on timing. */
const oneOfEach = (responses) => responses.filter((it, n) => !it.Failed && responses.findIndex((other) => kind(other) === kind(it)) === n);

/** Asserts that `now` has every field of `old`, which a reader of that release needs. */
function assertCovers(now, old, where) {
  if (old === null || typeof old !== 'object' || now === null) return;
  if (Array.isArray(old)) return old.forEach((each, n) => n in now && assertCovers(now[n], each, where));
  for (const [name, value] of Object.entries(old)) {
    assert.ok(name in now, `${where}.${name} is missing`);
    assertCovers(now[name], value, `${where}.${name}`);
  }
}

const fixture = (here) =>
  JSON.parse(fs.readFileSync(path.join(root, '__test__/fixtures/host-1.json'), 'utf8').replaceAll('/project', here.cwd));

/** Sends the fixture's requests to a real host and a real server, and gives what they answered to each. */
async function replay(t, here) {
  // A session of another project keeps the host alive.
  const elsewhere = project(t, { env: here.env });
  await elsewhere.cli('run', 'true');
  fs.writeFileSync(path.join(here.cwd, 'rules.json'), '{ "ask": ["echo asked"] }');
  const server = await here.server(['--no-rc', '--rules', 'rules.json']);
  await server.call('execute_command', { command: 'echo once' });
  const host = path.join(here.runtime, `host-${here.hosts()[0]}.sock`);
  const toServer = path.join(here.runtime, `server-${server.pid}.sock`);
  const questions = async () => (await ask(toServer, 'Questions'))[0].Questions;

  // What differs from run to run is taken from the latest response that has it.
  const latest = {};
  const answers = [];
  for (const { to, stays, request } of fixture(here)) {
    const { Call: call, Kept: kept } = request;
    const key = call?.session ?? kept?.Remember?.key ?? request.Watch ?? request.WatchWithHistory;
    if (key) key.pid = latest.pid;
    if (call && to) call.cursor.told = latest.status;
    if (call?.op.Password) call.op.Password.prompt = latest.prompt;
    if (call?.op.StopRecording) call.op.StopRecording[0] = latest.recording;
    if (request.Answer) request.Answer.id = (await questions())[0].id;
    if (request === 'Questions') {
      await questions();
      latest.asking = server.run('echo asked');
      await until(async () => (await questions()).length);
    }
    const { first, all } = send(to === 'server' ? toServer : host, request);
    answers.push(all.then((responses) => ({ to, stays, request, responses: stays ? oneOfEach(responses) : responses })));
    // One that stays is answered until a later step ends it.
    const { Kept, Reply } = stays ? await first : (await all).at(-1);
    latest.pid = (Kept?.Opened ?? Kept?.Restarted)?.found.key.pid ?? latest.pid;
    latest.status = Kept?.Opened || Kept?.Restarted ? null : (Reply?.Outcome?.status ?? latest.status);
    latest.prompt = Reply?.Overview?.prompt?.id ?? latest.prompt;
    latest.recording = Reply?.RecordingStarted?.recordingId ?? latest.recording;
  }
  await latest.asking;
  await elsewhere.cli('close');
  return Promise.all(answers);
}

if (process.env.RECORD) {
  test('record an exchange', async (t) => {
    const here = project(t);
    const text = `[\n${(await replay(t, here)).map((step) => JSON.stringify(step)).join(',\n')}\n]\n`;
    fs.writeFileSync(process.env.RECORD, text.replaceAll(here.cwd, '/project').replaceAll(here.env.HOME, '/home/user'));
  });
}

test('this release works with a host of release 1', async (t) => {
  const here = project(t);
  await playRelease1(t, here);
  for (const [args, code, pattern] of STEPS) {
    const result = await here.cli(...args);
    assert.match(result.stdout + result.stderr, pattern);
    assert.equal(result.code, code);
  }
});

test('a client of release 1 works with this host and this server', async (t) => {
  const here = project(t);
  const recorded = fixture(here);
  for (const [index, { request, responses: given }] of (await replay(t, here)).entries()) {
    const { to, responses } = recorded[index];
    const where = `${index}, ${kind(request)}`;
    assert.deepEqual(given.map(kind), responses.map(kind), `${where}: ${JSON.stringify(given)}`);
    assertCovers(given, responses, where);
    // Other output can hold the prompt, which differs among machines.
    const facts = ({ Reply: { Outcome: it } = {} }) => it && [it.status.state, it.status.exit_code, (!to || request.Call?.op.Run) && it.output.head];
    assert.deepEqual(given.map(facts), responses.map(facts), where);
  }
});

test('notices of a later release cost neither the output nor the exit code', async (t) => {
  const here = project(t);
  const later = { notices: [], all_notices: [{ notice: { Rang: { times: 2 } }, text: 'the bell rang twice' }] };
  await playRelease1(t, here, (response) => (response.Reply ? { Reply: { Outcome: { ...response.Reply.Outcome, ...later } } } : response));
  const { code, stdout, stderr } = await here.cli(...STEPS[0][0]);
  assert.match(stdout + stderr, /^hi\n\[default: exit 3, .*the bell rang twice/);
  assert.equal(code, 3);
});

test('a reply that cannot be decoded says that the command may have run', async (t) => {
  const here = project(t);
  await playRelease1(t, here, (response) => (response.Reply ? { Reply: { Outcome: { status: { state: 'dreaming' } } } } : response));
  const { code, stderr } = await here.cli(...STEPS[0][0]);
  assert.match(stderr, /dreaming.*may have run/);
  assert.equal(code, 125);
});

for (const name of ['Accepted', 'Opened']) {
  test(`a session's command is not started again when ${name} cannot be decoded`, async (t) => {
    const here = project(t);
    await playRelease1(t, here, (response) => (kind(response) === `Kept.${name}` ? { Kept: 'Later' } : response));
    const { call } = await here.server(['--keep']);
    assert.match((await call('session_manager', { action: 'create', command: 'true' })).text, /Later.*may have run/);
    assert.deepEqual(here.hosts(), []);
  });
}

test('a host refuses a request, op or field of a later release, and its session goes on', async (t) => {
  const here = project(t);
  await here.cli('run', '--no-rc', '--until', 'before', 'echo before; until [ -e go ]; do sleep 0.02; done; echo after; (exit 7)');
  const socket = path.join(here.runtime, `host-${here.hosts()[0]}.sock`);
  const session = { id: 'default', pid: (await here.ls())[0].pid };
  const signal = { action: { Signal: 'INT' }, timeout: { secs: 0, nanos: 0 }, budget: { Bytes: 100 }, Later: 1 };
  const calls = ['Later', { Input: signal }].map((op) => ({ Call: { session, op, cursor: {} } }));
  for (const request of ['Later', { Kept: { Later: {} } }, ...calls]) {
    assert.match((await ask(socket, request))[0].Failed.message, /`Later`.*Nothing was run/);
  }
  fs.writeFileSync(path.join(here.cwd, 'go'), '');
  assert.match((await here.cli('wait')).stdout, /after\n\[default: .*exit 7/);
  assert.match((await here.cli('read', '--from-line', '1')).stdout, /^before\nafter\n/);
});

test('beside a host that does not understand it, a client starts its own', async (t) => {
  const here = project(t);
  await playHost(t, here, () => [{ Failed: { code: 'INVALID_ARGUMENT', message: 'unknown field' } }]);
  await here.cli('run', 'x=1');
  assert.match((await here.cli('run', 'echo $x')).stdout, /^1\n/);
});

test("a new session goes to a host of this release, beside an earlier release's", async (t) => {
  const [here, asked] = [project(t), new Set()];
  await playHost(t, here, (request) => {
    asked.add(kind(request));
    return [{ Kept: request.Kept.Find ? { Found: [] } : { Hello: { release: '1.0.0', sessions: 1 } } }];
  });
  assert.equal((await here.cli('run', 'true')).code, 0);
  assert.deepEqual([[...asked].sort(), here.hosts().length], [['Kept.Find', 'Kept.Hello'], 1]);
});

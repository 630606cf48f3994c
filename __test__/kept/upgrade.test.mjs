// A host outlives upgrades, so each side must still understand what the other said in release 1.
// RECORD=FILE writes a new exchange. Keep the old ones.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { project } from '../support/kept.mjs';
import { root } from '../support/programs.mjs';
import { defer } from '../support/server.mjs';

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
      yield JSON.parse(bytes.subarray(6, end));
    }
  }
}

async function ask(socket, request) {
  const connection = net.connect(socket);
  connection.write(frame(request));
  const responses = [];
  for await (const response of messages(connection)) responses.push(response);
  return responses.filter((response) => response !== 'Delivered');
}

/** Plays the host for `here`, and runs the steps against it. */
async function runSteps(t, here, answer) {
  fs.mkdirSync(here.runtime, { recursive: true, mode: 0o700 });
  const host = net.createServer(async (connection) => {
    connection.on('error', () => {});
    const { value: request } = await messages(connection).next();
    connection.end(Buffer.concat((await answer(request)).map(frame)));
  });
  await once(host.listen(path.join(here.runtime, `host-${process.pid}.sock`)), 'listening');
  defer(t, () => once(host.close(), 'close'));
  for (const [args, code, pattern] of STEPS) {
    const result = await here.cli(...args);
    assert.match(result.stdout + result.stderr, pattern);
    assert.equal(result.code, code);
  }
}

/** A real host, which a session of another project keeps alive. */
async function realHost(t) {
  const elsewhere = project(t);
  await elsewhere.cli('run', 'true');
  return { socket: path.join(elsewhere.runtime, `host-${elsewhere.hosts()[0]}.sock`) };
}

/** Its variant, with those inside it: `Call.Run` or `Reply.Outcome`. */
function kind(message) {
  if (typeof message === 'string') return message;
  const [[name, inner]] = Object.entries(message);
  const next = name === 'Call' ? inner.op : ['Kept', 'Reply'].includes(name) ? inner : undefined;
  return next ? `${name}.${kind(next)}` : name;
}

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

if (process.env.RECORD) {
  test('record an exchange', async (t) => {
    const [here, host, exchange] = [project(t), await realHost(t), []];
    await runSteps(t, here, async (request) => {
      const responses = await ask(host.socket, request);
      if (request === 'List') responses[0].Listing.sessions.shift();
      if (request.Kept?.Open) request.Kept.Open.spec.inherited = [['PATH', '/usr/bin:/bin']];
      exchange.push(JSON.stringify({ request, responses }));
      return responses;
    });
    const text = `[\n${exchange.join(',\n')}\n]\n`;
    fs.writeFileSync(process.env.RECORD, text.replaceAll(here.cwd, '/project').replaceAll(here.env.HOME, '/home/user'));
  });
}

test('this release works with a host of release 1', async (t) => {
  const here = project(t);
  const exchange = fixture(here);
  await runSteps(t, here, (request) => {
    // How often a client looks a session up is its own affair.
    const isLookup = ['Kept.Find', 'Kept.Hello'].includes(kind(request));
    const index = exchange.findIndex((step) => kind(step.request) === kind(request));
    if (index < 0) return [{ Kept: { Hello: { release: '1.0.0', sessions: 1 } } }];
    const step = exchange[index];
    if (!isLookup) exchange.splice(0, index + 1);
    assertCovers(request, step.request, kind(request));
    return step.responses;
  });
});

test('a client of release 1 works with this host', async (t) => {
  const [here, host] = [project(t), await realHost(t)];
  let pid;
  for (const { request, responses } of fixture(here)) {
    if (request.Call) request.Call.session.pid = pid;
    const given = await ask(host.socket, request);
    pid = given.at(-1).Kept?.Opened?.found.key.pid ?? pid;
    assert.deepEqual(given.map(kind), responses.map(kind), JSON.stringify(given));
    assertCovers(given, responses, kind(request));
    const facts = ({ Reply }) => Reply?.Outcome && [Reply.Outcome.output.head, Reply.Outcome.status.state, Reply.Outcome.status.exit_code];
    assert.deepEqual(given.map(facts), responses.map(facts));
  }
});

test('beside a host that does not understand it, a client starts its own', async (t) => {
  const here = project(t);
  fs.mkdirSync(here.runtime, { mode: 0o700 });
  const refusal = { Failed: { code: 'INVALID_ARGUMENT', message: 'unknown field' } };
  const old = net.createServer((connection) => connection.once('data', () => connection.end(frame(refusal))));
  await once(old.listen(path.join(here.runtime, `host-${process.pid}.sock`)), 'listening');
  defer(t, () => once(old.close(), 'close'));
  await here.cli('run', 'x=1');
  assert.match((await here.cli('run', 'echo $x')).stdout, /^1\n/);
});

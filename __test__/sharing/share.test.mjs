// An agent in a person's terminal.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { commandLine, machine } from '../support/person.mjs';
import { needs } from '../support/programs.mjs';
import { startServer, tempDir, until } from '../support/server.mjs';

async function shared(t, ...args) {
  const here = machine(t);
  const [person, agent] = await Promise.all([here.terminal(), here.server()]);
  return { here, person, agent, ...(await person.share(...args)) };
}

const cast = (dir) => fs.readFileSync(path.join(dir, fs.readdirSync(dir)[0]), 'utf8');

test('the tools work on the only shared terminal, and the person sees them', async (t) => {
  const { person, agent, id } = await shared(t);
  const ran = await agent.run('echo $((6 * 7)); (exit 3)');
  assert.deepEqual([ran.output, ran.meta.session_id, ran.meta.exit_code], ['42', id, 3]);
  await person.sees(/mine> echo \$\(\(6 \* 7\)\); \(exit 3\)\n42\nmine>$/);

  assert.equal((await agent.run('read -p "name? " n; echo "hi $n"')).meta.state, 'needs_input');
  assert.equal((await agent.send('Ada')).output, 'hi Ada');
  assert.match((await agent.call('getContent')).output, /name\? Ada\nhi Ada/);
  assert.equal((await agent.call('takeScreenshot', { format: 'png' })).content[0].type, 'image');
  await agent.run('seq 100000');
  assert.equal((await agent.call('read_output', { from_line: 54321, lines: 1 })).output, '54321');

  await agent.run('sh -c "echo asleep; exec sleep 600"', { timeout: 0.1 });
  await agent.call('wait_for', { text: 'asleep' });
  await agent.call('session_manager', { action: 'signal', signal: 'TERM' });
  assert.equal((await agent.call('wait_for')).meta.exit_code, 143);

  for (const action of ['close', 'resize']) {
    const refused = await agent.call('session_manager', { action, cols: 50 });
    assert.ok(refused.isError);
    assert.match(refused.text, /A shared session cannot/);
  }
  const [row] = (await agent.json('list_sessions')).sessions;
  assert.deepEqual([row.session_id, row.kind, row.cols, row.rows], [id, 'shared', 100, 30]);

  const last = await agent.run('exit 5');
  assert.deepEqual([last.meta.state, last.meta.exit_code], ['ended', 5]);
});

test('a later server reads what the person runs, and stays off their half-typed line', async (t) => {
  const here = machine(t);
  const person = await here.terminal();
  await person.share();
  const agent = await here.server();
  await person.type('echo half');
  await person.sees(/mine> echo half$/);
  assert.match((await agent.run('echo mine')).text, /half-typed/);
  await person.enter('-$((1 + 1))');
  assert.equal((await agent.call('wait_for', { text: 'half-2' })).meta.matched, true);
  assert.equal((await agent.run('echo mine')).output, 'mine');
});

test('a wait holds up no other call, and calls arrive in order', async (t) => {
  const { here, agent } = await shared(t);
  const other = await here.server();
  const sleeping = agent.run('echo asleep; sleep 600', { timeout: 100 });
  await other.call('wait_for', { text: 'asleep' });
  await agent.press('Ctrl+C');
  assert.equal((await sleeping).meta.exit_code, 130);

  await agent.run('read line; echo "[$line]"');
  await Promise.all([...'abcdefghijklmnop'].map((text) => agent.type(text, { timeout: 0 })));
  assert.match((await other.send('')).text, /program that was running has ended/);
  assert.match((await other.send('')).output, /\[abcdefghijklmnop\]/);
});

test('a cancelled call ends in the shared terminal too', async (t) => {
  const { agent, person } = await shared(t);
  const cancel = new AbortController();
  const first = agent.call('persistent_shell', { command: 'sleep 600', timeout: 100 }, { signal: cancel.signal });
  await person.sees(/mine> sleep 600$/);
  cancel.abort();
  await assert.rejects(first);
  // Behind a call that still waited, this one would wait too, and outlast the client's patience.
  assert.match((await agent.run('true', { timeout: 600 })).text, /sleep is still running/);
});

test('with several shared terminals none is chosen unasked', async (t) => {
  const here = machine(t);
  const [one, two, agent] = await Promise.all([here.terminal(), here.terminal(), here.server()]);
  const [first, second] = await Promise.all([one.share(), two.share()]);
  assert.equal((await agent.run('true')).meta.session_id, 'default');
  await agent.run('echo to-two', { session_id: second.id });
  await two.sees(/^to-two$/m);
  assert.doesNotMatch(await one.screen(), /to-two/);

  await one.enter('exit');
  await one.sees(/outer>$/);
  assert.match((await agent.run('true', { session_id: first.id })).text, /There is no session/);
});

test('--audit-log has what agents do in the terminal, without passwords or what the person types', async (t) => {
  const log = path.join(tempDir(t), 'log');
  const { person, agent, id } = await shared(t, '--audit-log', log);
  await person.enter('echo $((40 + 2))nd');
  await person.sees(/42nd\nmine>$/);
  await agent.run('(exit 3)');
  assert.equal((await agent.run('read -rsp "Password: " word')).meta.state, 'needs_password');
  await agent.send('tiger-lily');
  await agent.call('session_manager', { action: 'close' });

  const entries = await until(() => {
    const lines = fs.readFileSync(log, 'utf8').split('\n').slice(0, -1);
    return lines.some((line) => line.includes('"finished"')) && lines.map((line) => JSON.parse(line));
  });
  assert.ok(entries.every(({ session, client }) => session === id && /^agent#\d+$/.test(client)));
  const outcomes = (name) => entries.filter(({ tool }) => tool === name).map(({ input, outcome }) => [input.command ?? input.text, outcome.state, outcome.exit_code]);
  assert.deepEqual(outcomes('run'), [
    ['(exit 3)', 'started', undefined],
    ['(exit 3)', 'idle', 3],
    ['read -rsp "Password: " word', 'started', undefined],
    ['read -rsp "Password: " word', 'needs_password', null],
    ['read -rsp "Password: " word', 'finished', 0],
  ]);
  assert.deepEqual(outcomes('send'), [['[hidden]', 'idle', 0]]);
  assert.equal(entries.find(({ tool }) => tool === 'close').outcome.is_error, true);
  assert.doesNotMatch(JSON.stringify(entries), /tiger-lily|40 \+ 2/);
});

test('--readonly is kept by the shared terminal, whatever the server allows', async (t) => {
  const { person, agent, here } = await shared(t, '--readonly');
  const attempts = [
    agent.run('touch made'),
    agent.send('touch made'),
    agent.press('Ctrl+D'),
    agent.call('session_manager', { action: 'signal', signal: 'KILL' }),
    agent.call('startRecording', { outputDir: here.cwd }),
  ];
  for (const reply of await Promise.all(attempts)) assert.match(reply.text, /read-only/);
  await person.enter('echo $((2 + 3))0');
  assert.equal((await agent.call('wait_for', { text: '50' })).meta.matched, true);
  assert.deepEqual(fs.readdirSync(here.cwd), []);
});

test('--record keeps the session, and a recording can be stopped after the terminal has gone', async (t) => {
  const [whole, part] = [tempDir(t), tempDir(t)];
  const { person, agent } = await shared(t, '--record', '--record-dir', whole);
  const { recordingId } = await agent.json('startRecording', { outputDir: part });
  await person.enter('echo said-$((1 + 1)); exit');
  await person.sees(/outer>$/);
  assert.ok((await person.screen()).replaceAll('\n', '').endsWith(`the recording is ${path.join(whole, fs.readdirSync(whole)[0])}outer>`));
  const summary = await agent.json('stopRecording', { recordingId });
  assert.deepEqual([summary.stopReason, summary.saved], ['session_exit', true]);
  for (const dir of [whole, part]) assert.match(cast(dir), /said-2/);
});

test('--sandbox-config confines the shell and outputDir', needs('bwrap'), async (t) => {
  const outside = tempDir(t, { 'policy.json': '{"filesystem": {"readWrite": ["."], "readOnly": ["~"]}}' });
  const { agent, here } = await shared(t, '--sandbox-config', path.join(outside, 'policy.json'));
  await agent.run(`touch inside ${outside}/escaped`);
  assert.match((await agent.call('startRecording', { outputDir: outside })).text, /sandbox does not allow/);
  assert.deepEqual([fs.readdirSync(here.cwd), fs.readdirSync(outside)], [['inside'], ['policy.json']]);
  assert.ok((await agent.json('startRecording')).path.startsWith(here.env.HOME));
});

for (const [where, options, flags] of [
  ['a shared shell', {}, () => []],
  ['a confined one', needs('bwrap'), (t) => ['--sandbox-config', path.join(tempDir(t, { 'p.json': '{"filesystem": {"readOnly": [".", "~"]}}' }), 'p.json')]],
]) {
  test(`only INT reaches ${where}, and any signal its jobs`, options, async (t) => {
    const { agent, id } = await shared(t, ...flags(t));
    const send = (signal) => agent.call('session_manager', { action: 'signal', signal });
    const isSpared = async () => {
      for (const signal of ['KILL', 'sighup', '15']) assert.match((await send(signal)).text, /takes only INT/);
    };
    const start = async (command) => {
      await agent.run(command, { timeout: 0.1 });
      await agent.call('wait_for', { text: 'begun-2' });
    };
    await isSpared();
    for (const busy of ['echo begun-$((1 + 1)); read', ': $(sh -c "echo begun-$((1 + 1)) >&2; exec sleep 600")']) {
      await start(busy);
      await isSpared();
      assert.ok(!(await send('sigint')).isError);
      assert.equal((await agent.call('wait_for')).meta.state, 'idle');
    }
    await start('bash -c "echo begun-$((1 + 1)); read"');
    await send('KILL');
    const { meta } = await agent.call('wait_for');
    assert.deepEqual([meta.session_id, meta.state, meta.exit_code], [id, 'idle', 137]);
  });
}

test('a server leaves out the shared terminal that it runs inside', async (t) => {
  const { here, person, agent, id } = await shared(t);
  assert.equal((await agent.run('echo $TERMINAL_MCP_SHARED')).output, id);
  const told = await startServer(t, { env: { ...here.env, TERMINAL_MCP_SHARED: `shared-1,${id}` } });
  assert.equal((await told.run('true')).meta.session_id, 'default');
  assert.match((await told.run('true', { session_id: id })).text, /There is no session/);

  const hello = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'inside', version: '1' } };
  const messages = [
    { id: 1, method: 'initialize', params: hello },
    { method: 'notifications/initialized' },
    { id: 2, method: 'tools/call', params: { name: 'list_sessions', arguments: {} } },
  ];
  fs.writeFileSync(path.join(here.cwd, 'in'), messages.map((it) => `${JSON.stringify({ jsonrpc: '2.0', ...it })}\n`).join(''));
  await person.enter(`(cat in; until grep -qs '"id":2' out; do sleep 0.05; done) | env -u TERMINAL_MCP_SHARED ${commandLine()} >out; echo "code $?"`);
  await person.sees(/^code 0$/m);
  const listing = fs.readFileSync(path.join(here.cwd, 'out'), 'utf8').trim().split('\n').at(-1);
  assert.match(listing, /sessions/);
  assert.ok(!listing.includes(id), listing);
});

test('share says when its recording stopped early or was split', async (t) => {
  const endings = { '--max-duration': 'It stopped early, at --max-duration', '--inactivity-timeout': 'The time limits split it' };
  for (const [flag, ending] of Object.entries(endings)) {
    const dir = tempDir(t);
    const { person } = await shared(t, '--record', '--record-dir', dir, flag, '1');
    // The limit is a time, so time is the condition.
    await person.enter('sleep 2; exit');
    await person.sees(new RegExp(`\\.cast\\n${ending}`));
  }
});

test('a subscriber hears of what the person prints', async (t) => {
  const { person, agent, id } = await shared(t);
  let updates = 0;
  agent.client.fallbackNotificationHandler = async () => updates++;
  await agent.client.subscribeResource({ uri: `terminal://session/${id}` });
  await until(async () => (await person.enter(':')) && updates > 0);
  assert.match((await agent.client.readResource({ uri: `terminal://session/${id}` })).contents[0].text, /mine> :/);
});

test('no fresh shell is promised for a shared terminal that has ended', async (t) => {
  const here = machine(t);
  await (await here.terminal()).share();
  const { footer } = await (await here.server()).run('exit 3');
  assert.match(footer, /ended, exit 3/);
  assert.doesNotMatch(footer, /fresh shell/);
});

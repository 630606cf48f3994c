// What the rules ask about goes to the person, and no answer means no.
import assert from 'node:assert/strict';
import os from 'node:os';
import { test } from 'node:test';
import { SHELL_ENDED, SSH, farHost, refusedWith, tally } from '../support/delivery.mjs';
import { clientThatAsks, denied, standIns, startWithRules } from '../support/guards.mjs';
import { connect, request, sessionless, startHttp } from '../support/http.mjs';
import { parseReply, until } from '../support/server.mjs';
import { done } from '../support/shells.mjs';
import { startViewer } from '../support/viewer.mjs';

const ACCEPT = { action: 'accept', content: { allow: true } };
const REFUSALS = [{ action: 'decline' }, { action: 'cancel' }, { action: 'accept', content: { allow: false } }];

test('the person sees the command, host, directory and rule, and only yes runs it', async (t) => {
  const [asked, answers] = [[], []];
  const client = clientThatAsks(({ message }) => asked.push(message) && answers.shift());
  const { call, run, send, type, press, ran, cwd } = await startWithRules(t, { client });
  const ways = [
    () => run('deploy now'),
    () => call('execute_command', { command: 'deploy now' }),
    () => send('deploy now'),
    async () => (await type('deploy now')) && press('Enter'),
  ];
  for (const way of ways) {
    for (const refusal of REFUSALS) {
      answers.push(refusal);
      denied(await way(), /did not allow.*`deploy \*`/);
    }
    answers.push(ACCEPT);
    assert.equal((await way()).output, 'deploy done');
  }
  denied(await run('deploy; wreck it'));
  assert.deepEqual([ran(), asked.length], [Array(4).fill('deploy now'), 16]);
  for (const fact of ['deploy now', os.hostname(), cwd, 'deploy *']) assert.ok(asked.every((it) => it.includes(fact)), fact);
});

test('with no answer it is refused and the form withdrawn, and Ctrl+C works meanwhile', async (t) => {
  const forms = [];
  const client = clientThatAsks((_, signal) => new Promise((answer) => forms.push({ answer, signal })));
  const { call, run, press, ran } = await startWithRules(t, { client });
  await run('sleep 600', { timeout: 0.2 });
  const cancel = new AbortController();
  const cancelled = call('persistent_shell', { command: 'deploy 1' }, { signal: cancel.signal });
  await until(() => forms.length === 1);
  assert.equal((await press('Ctrl+C')).meta.exit_code, 130);
  cancel.abort();
  await assert.rejects(cancelled);

  denied(await run('deploy 2', { timeout: 2 }), /no answer/);
  await until(() => forms[1].signal.aborted);
  forms.forEach(({ answer }) => answer(ACCEPT));
  done(await run('echo next'), 'next');
  assert.deepEqual(ran(), []);
});

test('a yes holds only where it was given', async (t) => {
  const forms = [];
  const client = clientThatAsks(({ message }) => new Promise((answer) => forms.push({ answer, message })));
  const { run, ran } = await startWithRules(t, { client });
  await run('true');
  const reply = run('deploy');
  await until(() => forms.length === 1);
  await run('cd /');
  forms[0].answer(ACCEPT);
  await until(() => forms.length === 2);
  assert.match(forms[1].message, /Directory: \/\n/);
  forms[1].answer(REFUSALS[0]);
  denied(await reply, /did not allow/);
  assert.deepEqual(ran(), []);
});

test('over HTTP, on both styles of revision', async (t) => {
  const { rules, PATH, ran } = standIns(t);
  const { url } = await startHttp(t, { args: ['--rules', rules], env: { PATH } });
  const { run } = await connect(t, url, { client: clientThatAsks(() => ACCEPT) });
  done(await run('deploy old'), 'deploy done');

  const call = async (name, args, more) => {
    const message = sessionless('tools/call', { name, arguments: args, ...more });
    message.body.params._meta['io.modelcontextprotocol/clientCapabilities'] = { elicitation: { form: {} } };
    return (await request(url, message)).json.result;
  };
  const reply = ({ requestState, inputRequests }, answer) => ({
    requestState,
    inputResponses: answer && { [Object.keys(inputRequests)[0]]: answer },
  });
  const args = { command: 'deploy new' };
  for (const refusal of [...REFUSALS, undefined]) {
    const question = await call('persistent_shell', args);
    assert.equal(question.resultType, 'input_required');
    denied(parseReply(await call('persistent_shell', args, reply(question, refusal))), /did not allow/);
  }
  const other = reply(await call('persistent_shell', args), ACCEPT);
  denied(parseReply(await call('persistent_shell', { command: 'deploy other' }, other)), /another call/);
  const yes = reply(await call('persistent_shell', args), ACCEPT);
  done(parseReply(await call('persistent_shell', args, yes)), 'deploy done');
  denied(parseReply(await call('persistent_shell', args, yes)), /has been used/);

  // What was typed before the question is not typed again.
  const keys = { key: 'd e p l o y Enter', timeout: 30 };
  assert.equal(parseReply(await call('sendKey', keys, reply(await call('sendKey', keys), ACCEPT))).output, 'deploy done');

  await call('persistent_shell', { command: 'read answer' });
  const lines = { text: 'y\ndeploy after', timeout: 30 };
  assert.match(parseReply(await call('send_input', lines, reply(await call('send_input', lines), ACCEPT))).output, /deploy done/);

  const elsewhere = { command: 'deploy there', session_id: 'mistyped' };
  const first = await call('persistent_shell', elsewhere, reply(await call('persistent_shell', elsewhere), ACCEPT));
  assert.match(parseReply(first).footer, /new session/);
  assert.deepEqual(ran(), ['deploy old', 'deploy new', 'deploy', 'deploy after', 'deploy there']);
});

test('a line that follows an answer is entered once it is allowed', async (t) => {
  const { run, send, ran } = await startWithRules(t, { client: clientThatAsks(() => ACCEPT) });
  await run('read answer');
  assert.match((await send('y\ndeploy now')).output, /deploy done/);
  assert.deepEqual(ran(), ['deploy now']);
});

test('if the link drops while the person is asked, no later line runs here', SSH, async (t) => {
  const forms = [];
  const server = await startWithRules(t, { client: clientThatAsks(() => new Promise((answer) => forms.push(answer))) });
  const far = await farHost(t);
  await far.enter(server);
  const { command, runs } = tally(t);
  const reply = server.type(`deployx\x7f\n${command}\ntrue\n`);
  await until(() => forms.length === 1);
  await far.drop();
  forms[0](ACCEPT);
  refusedWith(await reply, SHELL_ENDED, /Only the start of the input was typed/);
  done(await server.run('echo here', { local: true }), 'here');
  assert.deepEqual(runs(), []);
});

/** The page's API, asked for its list again and again. */
async function openPage(t, server, args) {
  const { url } = await startViewer(t, server, ['--no-open', ...args]);
  const send = (path, secret, method) => fetch(new URL(path, url), { method, headers: { authorization: `Bearer ${secret}` } });
  const token = await (await send('enter', url.hash.slice(1), 'POST')).text();
  const page = { questions: undefined, answer: (id, allow) => send(`answer?id=${id}&allow=${allow}`, token, 'POST') };
  const follow = async () => {
    for (;;) ({ questions: page.questions = [] } = await (await send('sessions', token)).json());
  };
  follow().catch(() => {});
  await until(() => page.questions);
  return page;
}

test('an open page is asked, unless it is read-only', async (t) => {
  const server = await startWithRules(t);
  await server.run('true');
  const watching = await openPage(t, server, ['--readonly']);
  denied(await server.run('deploy 0'), /nobody to ask/);

  const page = await openPage(t, server, []);
  for (const allow of [false, true]) {
    const reply = server.run(`deploy ${allow}`);
    const { id, cwd, rule } = await until(() => page.questions.find(({ command }) => command === `deploy ${allow}`));
    assert.deepEqual([cwd, rule], [server.cwd, 'deploy *']);
    assert.equal((await watching.answer(id, true)).status, 403);
    assert.equal((await page.answer(id, allow)).status, 200);
    assert.equal((await reply).isError, !allow);
    assert.equal((await page.answer(id, true)).status, 404);
  }
  assert.deepEqual(server.ran(), ['deploy true']);
});

test('the page shows what would reorder a directory\'s name', async (t) => {
  const server = await startWithRules(t);
  await server.run('mkdir a\u202eb; cd a*b');
  const page = await openPage(t, server, []);
  const reply = server.run('deploy');
  const { id, cwd } = await until(() => page.questions[0]);
  assert.match(cwd, /a\\u\{202e\}b$/i);
  await page.answer(id, false);
  denied(await reply, /did not allow/);
});

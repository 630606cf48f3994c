// send_input with ask_user: the person types a password on a page or in a terminal, and never in the client.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ElicitRequestSchema, ElicitationCompleteNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { needsRoot, outcome, request, sessionless, startHttp } from '../support/http.mjs';
import { commandLine, machine } from '../support/person.mjs';
import { find, needs, root, suite } from '../support/programs.mjs';
import { onLinux } from '../support/sandbox.mjs';
import { bin, defer, isolatedEnv, parseReply, startServer, tempDir, until } from '../support/server.mjs';
import { startSshd } from '../support/sshd.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

const PASSWORD = 'correct horse';
const PROMPT = `read -sp '<b>Password:' p; echo; echo "got \${#p}"`;

/** A server whose client gives `action` for every link, and keeps them. */
async function startAsking(t, { action = 'accept', ...options } = {}) {
  const [links, completed] = [[], []];
  const client = new Client({ name: 'test', version: '0' }, { capabilities: { elicitation: { url: {} } } });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => (links.push(params), { action }));
  client.setNotificationHandler(ElicitationCompleteNotificationSchema, ({ params }) => completed.push(params.elicitationId));
  const server = await startServer(t, { client, ...options });
  const ask = (args) => server.call('send_input', { ask_user: true, ...args });
  return { ...server, ask, completed, nextLink: () => until(() => links.shift()) };
}

suite('ask_user', needsBrowser, (test) => {
  const { newPage } = browserForSuite();

  async function open(t, { url, message }) {
    const page = await newPage(t);
    await page.goto(url);
    const enter = (text) => page.locator('input').fill(text).then(() => page.keyboard.press('Enter'));
    const code = /Code for the page: (\w+)/.exec(message)?.[1];
    if (code) await enter(code);
    await page.locator('form:not([hidden]) [type=password]').waitFor();
    return { page, enter, says: (text) => page.getByText(text).waitFor() };
  }

  test("ssh's prompt is answered on the page, wrongly and then rightly", needs('ssh', 'sshd', 'ssh-keygen'), async (t) => {
    const login = await startSshd(t, isolatedEnv(t));
    execFileSync(find('ssh-keygen'), ['-qp', '-a', '1', '-N', PASSWORD, '-f', path.join(path.dirname(login.split(' ')[2]), 'user')]);
    const { run, ask, nextLink, completed, cwd } = await startAsking(t, { args: ['--audit-log', 'audit'] });
    await run(`${login} echo inside`);
    const replies = [];
    for (const text of ['wrong one', PASSWORD]) {
      const [reply, link] = [ask(), await nextLink()];
      assert.match(link.message, /Program: ssh\n[^]*Prompt: Enter passphrase/);
      const { enter, says } = await open(t, link);
      await enter(text);
      await says('Sent to the terminal');
      replies.push(await reply);
      await until(() => completed.includes(link.elicitationId));
    }
    assert.deepEqual(replies.map(({ meta }) => [meta.state, meta.timed_out]), [['needs_password', false], ['idle', false]]);
    assert.match(replies[1].output, /inside/);
    assert.doesNotMatch(JSON.stringify(replies) + fs.readFileSync(path.join(cwd, 'audit')), /horse|wrong one/);
  });

  for (const [mode, version] of Object.entries({ legacy: '2025-11-25', auto: '2026-07-28' })) {
    const options = [needsRoot, onLinux, needs('python-mcp', 'sudo', 'openssl', 'unshare', 'setpriv')].find((it) => it.skip) ?? {};
    test(`the Python client has sudo's prompt answered in revision ${version}`, options, async (t) => {
      // These accounts exist only in the command's own mount namespace.
      const hash = execFileSync(find('openssl'), ['passwd', '-6', PASSWORD], { encoding: 'utf8' }).trim();
      const sudoers = 'Defaults timestamp_timeout=0, lecture=never, !syslog, !fqdn\nnobody ALL=(ALL) ALL\n';
      const cwd = tempDir(t, { shadow: `root:*:1::::::\nnobody:${hash}:1::::::\n`, sudoers });
      const inside = 'for f in shadow sudoers; do mount --bind $f /etc/$f || exit; done; mount -t tmpfs none /run; cd /';
      const command = `unshare -m sh -c '${inside}; setpriv --reuid 65534 --regid 65534 --clear-groups sudo id'`;
      const args = [path.join(root, '__test__/support/ask_user_client.py'), mode, command, process.execPath, bin];
      const client = spawn(find('python-mcp'), args, { cwd, env: isolatedEnv(t), stdio: ['ignore', 'pipe', 'inherit'] });
      defer(t, () => client.kill());
      const lines = readline.createInterface(client.stdout)[Symbol.asyncIterator]();
      const next = async () => JSON.parse((await lines.next()).value);
      await (await open(t, await next())).enter(PASSWORD);
      const reply = await next();
      assert.equal(reply.version, version);
      assert.match(reply.text, /uid=0\(root\)/);
    });
  }

  test('a password for a prompt that has gone reaches nothing, also in a kept session', async (t) => {
    const { run, ask, press, nextLink, call } = await startAsking(t, { args: ['--keep', '--keep-for', '60'] });
    await run(PROMPT);
    const [reply, link] = [ask(), await nextLink()];
    const { enter, says, page } = await open(t, link);
    await says('<b>Password:');
    await press('Ctrl+C');
    assert.equal((await reply).meta.state, 'idle');
    await run(PROMPT);
    await enter(PASSWORD);
    await says('no longer waiting');
    await page.reload();
    await says('no longer waiting');
    assert.equal((await press('Enter')).output, 'got 0');
    await call('session_manager', { action: 'close' });
  });

  test('after a timeout the link still works, but only for our own user', { ...needsRoot, ...onLinux }, async (t) => {
    const { run, ask, nextLink, call } = await startAsking(t);
    await run(PROMPT);
    const { meta, footer } = await ask({ timeout: 0.3 });
    assert.deepEqual([meta.state, meta.timed_out], ['needs_password', true]);
    assert.match(footer, /has not answered.*attach default@/);
    const link = await nextLink();
    const script = 'fetch(process.argv[1]).then((it) => console.log(it.status))';
    const other = await outcome(process.execPath, ['-e', script, link.url.replace('#', 'prompt/')], { uid: 65534, cwd: '/' });
    assert.equal(other.stdout, '403\n');
    await (await open(t, link)).enter(PASSWORD);
    assert.match((await call('wait_for', { text: 'got 13' })).output, /got 13/);
  });

  test('a client with no session is sent input_required, and calls again', async (t) => {
    const { url } = await startHttp(t);
    const call = async (name, args, more) => {
      const message = sessionless('tools/call', { name, arguments: args, ...more });
      message.body.params._meta['io.modelcontextprotocol/clientCapabilities'] = { elicitation: { url: {} } };
      return (await request(url, message)).json.result;
    };
    const ask = async () => {
      const { requestState, inputRequests } = await call('send_input', { ask_user: true });
      const [[key, { params }]] = Object.entries(inputRequests);
      const answer = (action) => call('send_input', { ask_user: true }, { requestState, inputResponses: { [key]: { action } } });
      return { params, answer: (action) => answer(action).then(parseReply) };
    };
    await call('persistent_shell', { command: PROMPT });
    assert.equal((await (await ask()).answer('decline')).meta.error_code, 'DENIED');
    // The person may finish before the client calls again, or after.
    for (const isEarly of [false, true]) {
      const { params, answer } = await ask();
      const reply = isEarly ? undefined : answer('accept');
      const { enter, says } = await open(t, params);
      await enter(PASSWORD);
      await says('Sent to the terminal');
      assert.match((await (reply ?? answer('accept'))).output, /got 13$/);
      await call('persistent_shell', { command: PROMPT });
    }
  });

  test('a decline types nothing, and with no prompt nobody is asked', async (t) => {
    const { run, ask, nextLink, press } = await startAsking(t, { action: 'decline' });
    assert.match((await ask()).text, /No password prompt is waiting/);
    await run(PROMPT);
    assert.match((await ask({ text: 'x' })).text, /not both/);
    const { meta } = await ask();
    assert.deepEqual([meta.error_code, meta.state], ['DENIED', 'needs_password']);
    assert.equal((await fetch((await nextLink()).url.replace('#', 'prompt/'))).status, 410);
    assert.equal((await press('Enter')).output, 'got 0');
  });

  test('a client with no links is told where to type, and waits for all of it', async (t) => {
    const here = machine(t);
    const [{ run, call }, person] = [await here.server(), await here.terminal()];
    await run(PROMPT);
    let note;
    const reply = call('send_input', { ask_user: true }, { onprogress: ({ message }) => (note = message) });
    await person.enter(commandLine('attach', await until(() => /attach (\S+)/.exec(note)?.[1])));
    await person.sees(/Password:/);
    for (const key of `${PASSWORD}\r`) await person.type(key);
    assert.match((await reply).output, /got 13$/);

    await run(PROMPT);
    const { code, stderr } = await here.cli('send', '--ask-user', '--timeout', '0.1');
    assert.match(stderr, /A password is needed.*attach default@/);
    assert.equal(code, 124);
  });
});

// What the page asks of a person, and lets them do.
import assert from 'node:assert/strict';
import { isAlive } from '../support/processes.mjs';
import { needs, suite } from '../support/programs.mjs';
import { until } from '../support/server.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

const ASK = 'read -sp "Password: " p; echo "length ${#p}"';

/** Stands in for the desktop, which a test cannot see. */
const NOTIFICATIONS = `
  window.notified = [];
  window.Notification = class {
    static permission = 'default';
    static requestPermission = async () => (Notification.permission = 'granted');
    constructor(title, { body }) { notified.push(body); }
    close() { notified.push('closed'); }
  };`;

/** Posts as the page would, and gives the status. */
const post = (page, route, body) =>
  page.evaluate(
    async ([route, body]) => {
      const headers = { Authorization: `Bearer ${globalThis.sessionStorage.token}` };
      const [{ address, pid, prompt }] = (await (await fetch('sessions', { headers })).json()).sessions;
      return (await fetch(`${route}?${new URLSearchParams({ address, pid, prompt: prompt?.id ?? 0 })}`, { method: 'POST', headers, body })).status;
    },
    [route, body],
  );

suite('acting', needsBrowser, (test) => {
  const { open } = browserForSuite();

  test('what needs the person comes first, and editors, monitors and REPLs do not', needs('vim', 'top', 'python3'), async (t) => {
    const before = async (agent) => {
      for (const command of ['vim -u NONE', 'top', 'python3 -q']) await agent.run(command, { session_id: command, timeout: 5 });
    };
    const { agent, page, button, row } = await open(t, { before, init: NOTIFICATIONS });
    await row('vim').getByText('interactive').waitFor();
    await row('python3').getByText('interactive').waitFor();
    assert.equal(await page.title(), 'terminal-mcp');
    await button('Notify me').click();

    await agent.run(ASK, { session_id: 'deploy' });
    await row('deploy').getByText('needs password').waitFor();
    assert.equal(await page.title(), '(1 waiting) terminal-mcp');
    assert.equal(await page.locator('.id').first().textContent(), 'deploy');
    await agent.press('ctrl+c', { session_id: 'deploy' });
    await row('deploy').getByText('idle').waitFor();
    assert.deepEqual(await page.evaluate('notified'), ['deploy needs a password.', 'closed']);

    await agent.run('clear; read -p "Go on? [y/N] "', { session_id: 'deploy' });
    await row('deploy').getByText('Go on? [y/N]').waitFor();
    assert.equal(await page.title(), '(1 waiting) terminal-mcp');
  });

  test('a password goes to its prompt, and the agent never sees it', async (t) => {
    const { agent, page, shows } = await open(t, { before: (agent) => agent.run(ASK) });
    await page.getByLabel('Password for the prompt Password:').fill('hunter2 é');
    await page.keyboard.press('Enter');
    await shows(/length (9|10)$/);
    assert.doesNotMatch((await agent.call('getContent')).text, /hunter2/);
    await page.locator('#password').waitFor({ state: 'hidden' });
  });

  test('a password is sent though a background job has printed, and is joined to nothing', async (t) => {
    const before = async (agent) => {
      await agent.run('mkfifo job; cat <> job &');
      await agent.run(ASK);
    };
    const { agent, page, says, shows } = await open(t, { before });
    const field = page.getByLabel('Password for the prompt Password:');
    await field.fill('hunter2');
    await agent.call('execute_command', { command: 'echo all is built > job' });
    await shows('all is built');
    for (const text of ['still busy', ' at 40%']) {
      await agent.call('execute_command', { command: `printf %s '${text}' > job` });
      await shows(text);
    }
    await page.keyboard.press('Enter');
    await shows('length 7');

    await agent.run(ASK);
    await page.getByRole('button', { name: 'Take the keyboard' }).click();
    await Promise.all([page.waitForResponse(/keys/), page.keyboard.insertText('xx')]);
    for (let list = 0; list < 2; list++) await page.waitForResponse(/sessions/);
    await field.fill('hunter2');
    await page.keyboard.press('Enter');
    await says('Something is already typed at this prompt');
  });

  test('a password reaches a program that reads key by key', needs('ssh-keygen'), async (t) => {
    const stars = `node -e 'let s = ""; process.stdin.setRawMode(true); process.stdout.write("Password: ");
      process.stdin.on("data", (d) => d == "\\r" ? (console.log("\\nlength", s.length), process.exit()) : (s += d, process.stdout.write("*")))'`;
    const { agent, page, shows } = await open(t, { before: (agent) => agent.run(stars) });
    const answer = async (label) => {
      await page.getByLabel(label).fill('hunter22');
      await page.keyboard.press('Enter');
    };
    await answer('Password:');
    await shows('length 8');
    await agent.run('ssh-keygen -qt ed25519 -f key && ssh-keygen -yP hunter22 -f key');
    await answer('Enter passphrase');
    await page.getByLabel('again').waitFor();
    await page.keyboard.type('hunter22\n');
    await shows('ssh-ed25519 AAAA');
  });

  for (const [next, command] of [
    ['the shell', 'read -sp "Password: " p'],
    ['another prompt with the same words', `sh -c 'stty -echo; printf "Password: "; exec head -n 1'; echo; ${ASK}`],
  ]) {
    test(`a password that is late does not go to ${next}`, async (t) => {
      const { agent, page, says } = await open(t, { before: (agent) => agent.run(command) });
      await page.getByLabel('Password for').fill('hunter2');
      // The page is kept from hearing of it, so that only the session can refuse.
      // Its next request for the list shows that no earlier one is still on its way.
      await page.evaluate(() => new Promise((asked) => {
        const real = fetch;
        globalThis.fetch = (path, options) => (path === 'sessions' ? new Promise(() => asked()) : real(path, options));
      }));
      await agent.call('session_manager', { action: 'signal', signal: next === 'the shell' ? 'INT' : 'TERM' });
      if (next !== 'the shell') await agent.call('wait_for', { pattern: 'Password:[\\s\\S]*Password:' });
      const refused = page.waitForResponse(/password/);
      await page.keyboard.press('Enter');
      assert.equal((await refused).status(), 409);
      await says('That prompt is no longer waiting. Nothing was sent.');
      assert.doesNotMatch((await agent.call('getContent')).text, /hunter2|length \d/);
    });
  }

  test('the field keeps the focus when its prompt goes', async (t) => {
    const { agent, page, says } = await open(t, { before: (agent) => agent.run(ASK) });
    await page.getByLabel('Password for').fill('hun');
    await agent.press('ctrl+c');
    await says('no longer waiting');
    await page.keyboard.type('ter2');
    assert.equal(await page.getByLabel('Password for').inputValue(), 'hunter2');
    await agent.run(ASK);
    await says('was for an earlier prompt');
    await page.getByLabel('Password for').fill('');
    await page.locator('#password-result').waitFor({ state: 'hidden' });
    assert.equal(await post(page, 'password', 'two\nlines'), 400);
  });

  test('a session is interrupted, and closed once that is confirmed', async (t) => {
    const { agent, page, says, button, command } = await open(t);
    const job = Number((await agent.run('sleep 600 & echo $!')).output.split('\n').at(-1));
    await agent.run('sleep 500', { timeout: 0.2 });
    await command('sleep 500').waitFor();
    await button('Interrupt').click();
    await command('sleep 500').getByText('exit 130').waitFor();

    await button('Close').click();
    await page.keyboard.press('Enter');
    assert.equal((await agent.run('echo alive')).output, 'alive');
    await button('Close').click();
    await button('Close the session').click();
    await says('This is its last screen');
    await until(() => !isAlive(job));
    assert.match((await agent.run('true')).footer, /this is a fresh shell/);
  });

  test('with --readonly nothing acts, by a button or by a request', async (t) => {
    const { agent, page, says, shows, button } = await open(t, { view: ['--readonly'], before: (agent) => agent.run(ASK) });
    await shows('Password:');
    assert.ok(await button('Read-only').isDisabled());
    for (const selector of ['#interrupt', '#close', '#password']) assert.ok(await page.locator(selector).isHidden(), selector);
    await page.keyboard.type('x');
    await says('This session is read-only');
    for (const route of ['keys', 'password', 'close']) assert.equal(await post(page, route, 'x'), 403, route);
    assert.equal((await agent.call('read_output')).meta.state, 'needs_password');
  });
});

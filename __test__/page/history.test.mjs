// What the page shows of the past.
import assert from 'node:assert/strict';
import path from 'node:path';
import { needs, suite } from '../support/programs.mjs';
import { startServer, tempDir, until } from '../support/server.mjs';
import { startSshd } from '../support/sshd.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

suite('the past', needsBrowser, (test) => {
  const { open } = browserForSuite();

  test('commands are listed with their results, and their output is searched and copied', async (t) => {
    const before = async (agent) => {
      await agent.run('printf "%s\\n" "a.c one" abc "A.C two"');
      await agent.run('echo broken; (exit 3)');
    };
    const permissions = ['clipboard-read', 'clipboard-write'];
    const { page, errors, shows, says, button, row, command } = await open(t, { before, permissions });
    await shows('broken');
    await button('Take the keyboard').click();
    await page.keyboard.type('echo mine\n');
    await command('echo mine').getByText(/^exit 0 · .* · person$/).waitFor();
    await command('echo broken').getByText(/^exit 3 · [\d.]+ m?s · agent$/).waitFor();
    await row('default').getByText('1 failed').waitFor();

    await command('printf').click();
    await page.locator('#output-text', { hasText: 'a.c one\nabc\nA.C two' }).waitFor();
    await page.getByLabel('Search the output').click();
    await page.keyboard.type('a.c\n');
    await says('2 of 2');
    assert.equal(await page.locator('mark.current').textContent(), 'A.C');
    await button('Copy').click();
    await says('Copied.');
    assert.equal(await page.evaluate('navigator.clipboard.readText()'), 'a.c one\nabc\nA.C two');

    await page.getByLabel('Only failed').check();
    assert.deepEqual(await page.locator('#commands .text').allTextContents(), ['echo broken; (exit 3)']);
    await button('Back to the screen').click();
    await shows(/^mine$/);
    assert.deepEqual(errors, []);
  });

  test('a search reaches what a long output has no room for, and running output grows', async (t) => {
    const { agent, page, says, command } = await open(t, { before: (agent) => agent.run('seq 200000') });
    await command('seq').click();
    await says('The middle of this long output is left out');
    await page.getByLabel('Search the output').fill('100000');
    await page.locator('#output-text', { hasText: /99999[^]*100000[^]*100001/ }).waitFor();

    await agent.run('cat');
    await command('cat').click();
    await says('It has printed nothing yet.');
    await agent.send('later');
    await page.locator('#output-text', { hasText: 'later' }).waitFor();
  });

  test('one-shot commands are there from their start, and after their server has stopped', async (t) => {
    const before = async (agent) => {
      await agent.call('execute_command', { command: 'echo first-$((0 + 1)) >&2; exit 2' });
      for (let count = 0; count < 12; count++) await agent.call('execute_command', { command: 'true' });
    };
    const { here, agent, page, says, row, command } = await open(t, { before });
    const slow = agent.call('execute_command', { command: 'echo second-$((1 + 1)); until [ -e go ]; do sleep 0.1; done' });
    await command('second').getByText('running').click();
    await page.locator('#output-text', { hasText: 'second-2' }).waitFor();
    await agent.call('execute_command', { command: 'touch go' });
    await slow;
    await command('second').getByText('exit 0').waitFor();
    assert.deepEqual(await here.ls(), []);

    await agent.client.close();
    await says('Their server has stopped');
    await row('one-shot').getByText('1 failed').waitFor();
    await command('first').getByText(/^exit 2/).click();
    await page.locator('#output-text', { hasText: 'first-1' }).waitFor();
  });

  test("scrollback is as long as the server's, after a switch, a reload and a lost connection", async (t) => {
    const before = async (agent) => {
      await agent.run('seq -f line-%g 12000');
      await agent.run('echo other-$((1 + 1))', { session_id: 'other' });
    };
    const { agent, page, shows, says, row } = await open(t, { before, server: ['--scrollback', '13000'] });
    const reachesTheStart = async (last) => {
      await shows(last);
      await page.locator('#screen').click();
      await page.keyboard.press('Home');
      await shows(/^line-1$/);
      await page.keyboard.press('End');
    };
    await reachesTheStart('line-12000');
    await row('other').click();
    await shows('other-2');
    await row('default').click();
    await reachesTheStart('line-12000');
    await page.reload();
    await reachesTheStart('line-12000');

    await page.context().setOffline(true);
    await says('Reconnecting');
    await shows('line-12000');
    await agent.run('echo meanwhile-$((1 + 1))');
    await page.context().setOffline(false);
    await page.locator('#notice').waitFor({ state: 'hidden' });
    await reachesTheStart('meanwhile-2');
  });

  test('a session that closes keeps its screen and its commands, chosen or not', async (t) => {
    const before = async (agent) => {
      await agent.run('echo kept-$((0 + 1))');
      await agent.run('echo unseen-$((1 + 1)); false', { session_id: 'other' });
    };
    const { agent, page, errors, shows, says, button, row, command } = await open(t, { before });
    await shows('kept-1');
    await agent.call('session_manager', { action: 'close', session_id: 'default' });
    await says('An agent closed this session');
    await shows('kept-1');

    await agent.client.close();
    await row('other').getByText('closed').waitFor();
    await page.reload();
    await row('other').click();
    await shows('unseen-2');
    await command('unseen').getByText('exit 1').click();
    await page.locator('#output-text', { hasText: 'unseen-2' }).waitFor();
    await button('Remove from the list').click();
    await row('other').waitFor({ state: 'detached' });
    assert.deepEqual(errors, []);
  });

  test('a server that is suspended is not called closed', async (t) => {
    const { agent, shows, row } = await open(t, { before: (agent) => agent.run('true') });
    await shows('mine>');
    process.kill(agent.pid, 'SIGSTOP');
    await row('default').getByText('not answering').waitFor().finally(() => process.kill(agent.pid, 'SIGCONT'));
    await agent.run('echo back-$((1 + 1))');
    await row('default').getByText('idle').waitFor();
    await shows('back-2');
  });

  test('sessions are grouped by project, with their ports', async (t) => {
    const { here, agent, page, row } = await open(t);
    const shop = path.join(tempDir(t, { 'shop/file': '' }), 'shop');
    const second = await startServer(t, { env: here.env, cwd: shop });
    await second.run('cd /', { session_id: 'elsewhere' });
    const serve = `node -e 'net.createServer().listen(0, "127.0.0.1")'`;
    const [port] = (await agent.run(serve, { session_id: 'web', listening: true })).meta.ports;
    await row('web').getByText(`:${port}`).click();
    assert.equal(await page.locator('#ports a').getAttribute('href'), `http://localhost:${port}/`);
    const idsIn = (title) => page.locator('.group', { has: page.locator('h2', { hasText: title }) }).locator('.id').allTextContents();
    await until(async () => (await idsIn('shop')).join() === 'elsewhere');
    assert.deepEqual(await idsIn(path.basename(here.cwd)), ['web']);
  });

  test('a remote session says who and where it is, and takes a password', needs('sshd', 'ssh'), async (t) => {
    const { here, agent, page, shows, row } = await open(t);
    await agent.run(await startSshd(t, { HOME: here.env.HOME }));
    await agent.run('true');
    await row('default').locator('.tags', { hasText: /\w@\w/ }).waitFor();
    await agent.run('read -sp "Password: " p; echo "length ${#p}"');
    await page.getByLabel('Password for').fill('hunter2');
    await page.keyboard.press('Enter');
    await shows('length 7');
  });

  test('a kept session is marked, can be closed, and is not kept longer for being watched', async (t) => {
    const { here, agent, says, button, row } = await open(t, { server: ['--keep', '--keep-for', '120'] });
    await agent.run('true');
    await row('default').getByText('kept').waitFor();
    await until(async () => (await here.ls())[0].kept_until < Date.now() / 1000 + 117);
    await button('Close').click();
    await button('Close the session').click();
    await says('with the Close button');
    assert.deepEqual(await here.ls(), []);
  });
});

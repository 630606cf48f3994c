// Rules' questions and masked secrets, on the page.
import assert from 'node:assert/strict';
import { denied, standIns } from '../support/guards.mjs';
import { suite } from '../support/programs.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

suite('guards', needsBrowser, (test) => {
  const { open } = browserForSuite();

  test("a rule's question is denied, and then allowed", async (t) => {
    const { dir, rules, ran } = standIns(t);
    const { agent, page, shows, button } = await open(t, { server: ['--rules', rules], before: (agent) => agent.run('true') });
    await shows('mine>');
    async function answer(name) {
      const reply = agent.run(`${dir}/deploy '<b>${name}'`);
      await page.locator('.question .command', { hasText: `<b>${name}` }).waitFor();
      assert.equal(await page.title(), '(1 waiting) terminal-mcp');
      await button(name).click();
      return reply;
    }
    denied(await answer('Deny'), /did not allow/);
    assert.equal((await answer('Allow')).output, 'deploy done');
    assert.deepEqual(ran(), ['deploy <b>Allow']);
  });

  test('approvals are under "Needs you", keep the focus, take one answer, and say when they run out', async (t) => {
    const { dir, rules, ran } = standIns(t);
    const before = async (agent) => {
      for (const id of 'abcdef') await agent.call('session_manager', { action: 'create', session_id: id, command: 'echo ready; exec sleep 500' });
    };
    const { agent, page, shows, says, button, row } = await open(t, { server: ['--rules', rules], before, viewport: { width: 375, height: 667 } });
    await shows('ready');
    await row('f').scrollIntoViewIfNeeded();
    const first = agent.call('execute_command', { command: `${dir}/deploy first` });
    const waiting = page.locator('[data-key=waiting] .row', { hasText: 'needs approval' });
    const { y, height } = await waiting.boundingBox();
    assert.ok(y > 0 && y + height < 200);
    await says(/Refused in \d+ s/);
    assert.doesNotMatch(await page.locator('.reason').textContent(), /`/);
    await button('Allow').focus();

    const second = agent.call('execute_command', { command: `${dir}/deploy second`, timeout: 2 });
    await page.locator('.question', { hasText: 'second' }).waitFor();
    assert.ok(await button('Allow').first().evaluate((it) => it === it.ownerDocument.activeElement));
    denied(await second, /no answer came/);
    await says(/The time to approve .* ran out/);

    let answers = 0;
    page.on('request', (request) => (answers += request.url().includes('/answer')));
    await button('Allow').dblclick();
    await first;
    await waiting.waitFor({ state: 'detached' });
    assert.deepEqual([answers, ran()], [1, ['deploy first']]);
  });

  test('with --mask-secrets, no secret reaches the page', async (t) => {
    const [token, password] = ['s3cr3t-t0ken-value', 'correct-horse-9'];
    const before = async (agent) => {
      await agent.run(`echo ${token}; seq 100`);
      await agent.run(`export API_TOKEN=${token}; echo $API_TOKEN`);
      await agent.call('execute_command', { command: `API_TOKEN=${token} printenv API_TOKEN` });
      await agent.run('read -sp "Password for $API_TOKEN: " p; echo "got $p"');
    };
    const { page, shows, row, command } = await open(t, { server: ['--mask-secrets'], before });
    const showsMasked = async (selector) => {
      await page.locator(selector, { hasText: '<secret:' }).waitFor();
      assert.doesNotMatch(await page.locator('body').textContent(), new RegExp(`${token}|${password}`));
    };
    await showsMasked('#prompt');
    await page.getByLabel('Password for').fill(password);
    await page.keyboard.press('Enter');
    await shows('got <secret:');
    await page.locator('#screen').click();
    await page.keyboard.press('Home');
    await shows(/^1$/);
    await showsMasked('.xterm-rows');
    await command('seq 100').click();
    await showsMasked('#output-text');
    await row('one-shot').click();
    await command('printenv').waitFor();
    await showsMasked('#output-text');
  });
});

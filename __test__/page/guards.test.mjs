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

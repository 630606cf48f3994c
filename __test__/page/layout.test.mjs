// The page in small and large windows, in light and dark, and under an accessibility checker.
import assert from 'node:assert/strict';
import axe from 'axe-core';
import { suite } from '../support/programs.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

suite('layout', needsBrowser, (test) => {
  const { open } = browserForSuite();

  test('a narrow window is readable', async (t) => {
    const ids = ['frontend', 'backend'].map((end) => `integration-tests-of-the-checkout-and-payment-service-${end}`);
    const before = async (agent) => {
      for (const id of ids) await agent.run('seq 100', { session_id: id });
    };
    const { page, line, shows, row } = await open(t, { before, viewport: { width: 420, height: 720 } });
    await shows(/^mine>\s*$/);
    const [prompt, screen] = await Promise.all([line(/^mine>\s*$/).boundingBox(), page.locator('#screen').boundingBox()]);
    assert.ok(prompt.y >= screen.y && prompt.y + prompt.height <= Math.min(720, screen.y + screen.height));
    assert.equal(await page.evaluate('getComputedStyle(document.querySelector(".xterm-rows")).fontSize'), '12px');
    assert.equal(await page.evaluate('document.documentElement.scrollWidth <= innerWidth'), true);
    for (const id of ids) assert.ok(await row(id).locator('.id').evaluate((it) => it.scrollWidth <= it.clientWidth));
  });

  for (const [colorScheme, width] of [['light', 1280], ['dark', 420], ['dark', 1700]]) {
    test(`axe finds nothing in ${colorScheme} at ${width} px`, async (t) => {
      const before = async (agent) => {
        await agent.run('echo broken; false');
        await agent.run('read -sp "Password: "');
        await agent.run('sleep 500', { session_id: 'other', timeout: 0.1 });
      };
      const { page, shows, says, button, command } = await open(t, { before, colorScheme, viewport: { width, height: 800 } });
      await page.evaluate(axe.source);
      async function check() {
        const { violations } = await page.evaluate('axe.run()');
        assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.target)}`), []);
      }
      await shows('Password:');
      await command('broken').waitFor();
      await check();
      await command('broken').click();
      await page.getByLabel('Search the output').fill('ok');
      await says('1 of 1');
      await check();
      await button('Close').click();
      await check();
    });
  }
});

// Reading on the page: colours, places, searches, and what programs report.
import assert from 'node:assert/strict';
import { needs, suite } from '../support/programs.mjs';
import { until } from '../support/server.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

const colourOf = (locator) => locator.evaluate((it) => globalThis.getComputedStyle(it).color);
const GREEN = 'rgb(78, 154, 6)';

suite('reading', needsBrowser, (test) => {
  const { open } = browserForSuite();

  test('a session comes back with its colours, its place, its open command and its search', async (t) => {
    const before = async (agent) => {
      await agent.run(String.raw`printf '\e[32mCompiling\e[0m crate-%d\n' $(seq 400); printf 'a\tb\n'`);
      await agent.run('echo other-$((1 + 1))', { session_id: 'other' });
    };
    const { page, errors, line, shows, says, row, command } = await open(t, { before });
    const leaveAndReturn = async () => {
      await row('other').click();
      await shows('other-2');
      await row('default').click();
    };
    await shows('crate-400');
    await page.locator('#screen').click();
    await page.keyboard.press('Home');
    await page.keyboard.press('PageDown');
    await shows(/crate-40$/);
    await leaveAndReturn();
    await until(async () => (await colourOf(line(/crate-40$/).getByText('Compiling'))) === GREEN);

    await command('printf').click();
    assert.equal(await colourOf(page.locator('#output-text span').first()), GREEN);
    await page.getByLabel('Search the output').fill('ing crate-20');
    await page.keyboard.press('Enter');
    await says('2 of 11');
    const top = () => page.locator('#output-text').evaluate((it) => it.scrollTop);
    const left = await top();
    await leaveAndReturn();
    await says('2 of 11');
    assert.equal(await top(), left);
    assert.match(await page.locator('#output-text').textContent(), /^(Compiling crate-\d+\n){400}a\s+b$/);
    assert.deepEqual(errors, []);
  });

  test("a search of a running command's output leaves the view where the person puts it", async (t) => {
    const { agent, page, says, command } = await open(t, { before: (agent) => agent.run('echo needle; seq 300; cat') });
    await command('needle').click();
    await page.getByLabel('Search the output').fill('needle');
    await says('1 of 1');
    await page.locator('#output-text').evaluate((it) => (it.scrollTop = 2000));
    await agent.send('later');
    await page.locator('#output-text', { hasText: 'later' }).waitFor();
    assert.equal(await page.locator('#output-text').evaluate((it) => it.scrollTop), 2000);
  });

  test('a search across commands finds text in their output, however long', async (t) => {
    const before = async (agent) => {
      for (const command of ['seq 40000', 'echo 20001', 'seq 5']) await agent.run(command);
    };
    const { page, says, command } = await open(t, { before });
    await command('seq 5').waitFor();
    await page.getByLabel('Search all commands').fill('20001');
    await command('seq 5').waitFor({ state: 'detached' });
    assert.deepEqual(await page.locator('#commands .text').allTextContents(), ['echo 20001', 'seq 40000']);
    await command('seq 40000').click();
    await says('1 of 1');
  });

  test('a full-screen program fits a low window', needs('vim'), async (t) => {
    const before = async (agent) => {
      await agent.call('session_manager', { action: 'create', session_id: 'default', cols: 120, rows: 40 });
      await agent.run('seq -f row-%g 99 > f; vim -u NONE f');
    };
    const { page, shows } = await open(t, { before, viewport: { width: 1366, height: 640 } });
    await shows('row-39');
    await until(() => page.locator('#screen').evaluate((it) => it.scrollHeight <= it.clientHeight));
  });

  test("a program's title, progress and need for approval are shown", async (t) => {
    const { agent, page, row } = await open(t);
    await agent.run(String.raw`printf '\e]2;Deploying\a\e]9;4;1;42\a'; sleep 500`, { timeout: 0.3 });
    await row('default').getByText('42%').waitFor();
    await row('default').getByText('Deploying').waitFor();
    await agent.run(String.raw`printf '\e[?1049h\e]7501;state=blocked:kind=permission\e\\'; cat`, { session_id: 'agent', timeout: 0.3 });
    await page.locator('[data-key=waiting] .row', { hasText: 'agent' }).getByText('needs approval').waitFor();
  });
});

// The page's screen, by keyboard and mouse.
import assert from 'node:assert/strict';
import { suite } from '../support/programs.mjs';
import { until } from '../support/server.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

suite('the screen', needsBrowser, (test) => {
  const { open } = browserForSuite();
  const focused = (page) => page.evaluate('document.activeElement.id');

  test('the keyboard is taken and given back with no mouse', async (t) => {
    const { page, shows, says } = await open(t, { before: (agent) => agent.run('seq -f line-%g 200') });
    await shows('line-200');
    await page.keyboard.type('x');
    await says('Nothing was typed. You are watching');
    await page.keyboard.press('PageUp');
    await shows(/^line-150$/);
    await page.keyboard.press('PageDown');
    await shows('line-200');

    await until(async () => page.keyboard.press('Tab').then(async () => (await focused(page)) === 'keyboard'));
    await page.keyboard.press('Enter');
    await says('Ctrl+] gives the keyboard back');
    await page.keyboard.type('echo typed-$((1 + 1))\n');
    await shows(/^typed-2$/);
    await page.keyboard.press('Control+]');
    assert.equal(await focused(page), 'keyboard');
    await says('Take the keyboard');
  });

  test('a click beside the text keeps the keyboard, and one elsewhere gives it back', async (t) => {
    const { page, shows, says, button } = await open(t, { server: ['--rows', '8', '--cols', '50'], before: (agent) => agent.run('true') });
    await button('Take the keyboard').click();
    const { width, height } = await page.locator('#screen').boundingBox();
    await page.locator('#screen').click({ position: { x: width - 30, y: height - 30 } });
    await page.keyboard.type('echo arrived-$((1 + 1))\n');
    await shows('arrived-2');
    await page.locator('h1').click();
    await says('Take the keyboard');
  });

  test('Ctrl+C copies a selection and otherwise interrupts, and Ctrl+V pastes', async (t) => {
    const { agent, page, line, shows, button, command } = await open(t, { before: (agent) => agent.run('echo copied$((1 + 1)); sed s/^/got-/') });
    await shows(/^copied2/);
    await button('Take the keyboard').click();
    const { x, y } = await line(/^copied2/).boundingBox();
    await page.mouse.move(x + 1, y + 6);
    await page.mouse.down();
    await page.mouse.move(x + 200, y + 6, { steps: 3 });
    await page.mouse.up();
    await page.locator('.xterm-selection div').first().waitFor({ state: 'attached' });
    await page.keyboard.press('Control+c');
    await page.locator('.xterm-selection div').first().waitFor({ state: 'detached' });
    await page.keyboard.press('Control+v');
    await page.keyboard.press('Enter');
    await shows('got-copied2');
    assert.equal((await agent.call('read_output')).meta.state, 'needs_input');
    await page.keyboard.press('Control+c');
    await command('sed').getByText('exit 130').waitFor();
  });

  test("xterm.js's answers to queries do not reach the program", async (t) => {
    const { agent, page, shows, button } = await open(t, { before: (agent) => agent.run('true') });
    await button('Take the keyboard').click();
    await agent.run(`stty -echo; printf '\\e[5n\\e[?1004hasked\\n'; read -r line; echo "got \${line//$'\\e'/^}"`);
    await shows(/^asked/);
    await page.keyboard.type('.\n');
    await shows('got ^[0n.');
  });

  test('it skips through a flood, gets its scrollback after it, and follows a resize', async (t) => {
    const { agent, page, shows, button } = await open(t, { before: (agent) => agent.run('true') });
    await button('Take the keyboard').click();
    const skipped = page.waitForRequest(/history=false/);
    await page.keyboard.type('yes\n');
    await skipped;
    await shows(/^y$/);
    await page.keyboard.press('Control+c');
    await shows(/^mine>\s*$/);

    await agent.run('seq 300000; echo last-$((1 + 1))', { timeout: 100 });
    await shows('last-2');
    await until(async () => {
      await page.keyboard.press('Shift+PageUp');
      return (await page.locator('.xterm-rows > div', { hasText: /^299[0-8]\d\d$/ }).count()) > 0;
    });
    await agent.call('session_manager', { action: 'resize', cols: 50, rows: 7 });
    await until(async () => (await page.locator('.xterm-rows > div').count()) === 7);
  });
});

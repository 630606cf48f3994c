// What the page keeps, and says, when commands and sessions end.
import assert from 'node:assert/strict';
import { suite } from '../support/programs.mjs';
import { tempDir, until } from '../support/server.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

suite('endings', needsBrowser, (test) => {
  const { open } = browserForSuite();
  const before = (agent) => agent.run('true');

  for (const [how, end, result, why] of [
    ['session is closed', (agent) => agent.call('session_manager', { action: 'close', session_id: 'default' }), 'closed', 'An agent closed this session.'],
    ['server stops', (agent) => agent.client.close(), 'closed', 'because its server stopped'],
    ['server is killed', (agent) => process.kill(agent.pid, 'SIGKILL'), 'lost', 'was killed, or crashed'],
  ]) {
    test(`a command that runs as its ${how} keeps its output and its duration`, async (t) => {
      const { agent, page, says, button, row, command } = await open(t, { before });
      await agent.run('echo built-$((1 + 1)); sleep 500', { timeout: 0.1 });
      await command('built').getByText(/running · [2-9]/).waitFor();
      await end(agent);
      await says(why);
      await row('default').getByText('closed').waitFor();
      await command('built').getByText(new RegExp(`^${result} · ([2-9]|\\d\\d)\\.\\d s`)).click();
      await page.locator('#output-text', { hasText: 'built-2' }).waitFor();
      assert.equal(await page.locator('[data-result=failed]').count(), 0);
      await command('true').click();
      await button('Copy').click();
      await says('There is nothing to copy.');
    });
  }

  for (const keep of [false, true]) {
    test(`it says who closed a session, or that nobody used it (keep: ${keep})`, async (t) => {
      const ids = ['by-agent', 'by-person'];
      const before = (agent) => Promise.all(ids.map((session_id) => agent.run(`echo in-${session_id}`, { session_id, keep })));
      const { here, agent, says, shows, button, row } = await open(t, { before });
      await row('by-person').click();
      await shows('in-by-person');
      await button('Close').click();
      await button('Close the session').click();
      await says('with the Close button');
      await row('by-agent').click();
      await shows('in-by-agent');
      await agent.call('session_manager', { action: 'close', session_id: 'by-agent' });
      await says('An agent closed this session.');

      const brief = await here.server(keep ? '--keep-for=1' : '--session-idle-timeout=1');
      await brief.run('until [ -e go ]; do echo busy; sleep 0.1; done', { session_id: 'unused', keep, timeout: 0.1 });
      await row('unused').click();
      await shows('busy');
      await agent.call('execute_command', { command: 'touch go' });
      await says('nobody had used it');
    });
  }

  test('the last command before a server stops is there, also in a session that has just begun', async (t) => {
    const { agent, page, shows, row, command } = await open(t, { before });
    await shows('mine>');
    await agent.run('echo FAILED; false', { session_id: 'brief' });
    await agent.run('echo FAILED; false');
    await agent.client.close();
    for (const id of ['default', 'brief']) {
      await row(id).getByText('1 failed').click();
      await command('FAILED').getByText('exit 1').click();
      await page.locator('#output-text', { hasText: 'FAILED' }).waitFor();
    }
  });

  test('of too many closed sessions, the longest closed goes', async (t) => {
    const { agent, page, shows, row } = await open(t, { before });
    await shows('mine>');
    const close = (id) => agent.call('session_manager', { action: 'close', session_id: id });
    const closed = (count) => until(async () => (await page.locator('[data-state=closed]').count()) === count);
    for (const ids of [['first'], Array.from({ length: 19 }, (_, index) => `later-${index}`)]) {
      await Promise.all(ids.map((id) => agent.call('session_manager', { action: 'create', session_id: id, command: 'echo; cat' })));
      for (const id of ids) await row(new RegExp(`^${id}$`)).waitFor();
      await Promise.all(ids.map(close));
      await closed(ids.length === 1 ? 1 : 20);
    }
    await close('default');
    await row('first').waitFor({ state: 'detached' });
    await row('default').getByText('closed').waitFor();
  });

  test('a one-shot command has its own folder, says that it timed out, and can be interrupted', async (t) => {
    const cwd = tempDir(t);
    const before = async (agent) => {
      await agent.call('execute_command', { command: 'sleep 400', cwd, timeout: 0.1 });
      for (let count = 0; count < 10; count++) await agent.call('execute_command', { command: 'true' });
    };
    const { agent, page, button, command } = await open(t, { before });
    await command('sleep 400').getByText('timed out').click();
    await page.locator('#facts', { hasText: cwd }).waitFor();
    assert.ok(await button('Interrupt').isHidden());
    const reply = agent.call('execute_command', { command: 'sleep 500' });
    await command('sleep 500').click();
    await button('Interrupt').click();
    assert.match((await reply).text, /the user interrupted it/);
    await command('sleep 500').getByText('interrupted').waitFor();
  });

  test('after view stops, a click leaves what is shown', async (t) => {
    const before = async (agent) => {
      await agent.run('echo here-$((1 + 1))');
      await agent.run('true', { session_id: 'other' });
    };
    const { viewer, shows, says, line, row, command } = await open(t, { before });
    await shows('here-2');
    await command('here').waitFor();
    await viewer.stop();
    await says('view has stopped');
    for (const target of [row('other'), command('here')]) await target.click({ force: true });
    assert.ok(await line('here-2').isVisible());
  });
});

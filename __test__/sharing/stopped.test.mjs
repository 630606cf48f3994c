// One `share` process that is stopped is no concern of calls to the others.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { suspend } from '../support/delivery.mjs';
import { machine } from '../support/person.mjs';
import { onLinux } from '../support/sandbox.mjs';
import { until } from '../support/server.mjs';
import { done } from '../support/shells.mjs';

/** How many sockets bear the name that a process listens on. A connection that it has yet to accept is one. */
function socketsOf(here, pid) {
  const rows = fs.readFileSync('/proc/net/unix', 'utf8').split('\n');
  const name = new RegExp(`/\\D*${pid}\\b[^/]*$`);
  return rows.filter((row) => row.includes(here.env.XDG_RUNTIME_DIR) && name.test(row)).length;
}

test('calls to a live shared terminal never turn to the stopped one', onLinux, async (t) => {
  const here = machine(t);
  const [one, two, agent] = await Promise.all([here.terminal(), here.terminal(), here.server()]);
  const [stopped, live] = [await one.share(), await two.share()];
  for (const { id } of [stopped, live]) done(await agent.run('true', { session_id: id }));

  suspend(t, stopped.pid);
  const before = socketsOf(here, stopped.pid);
  assert.ok(before > 0);
  const args = { session_id: live.id };
  done(await agent.run('echo hi', args), 'hi');
  done(await agent.send('echo typed', args), 'typed');
  assert.match((await agent.call('getContent', args)).output, /^typed$/m);
  assert.equal((await agent.call('set_active_session', args)).isError, false);
  done(await agent.run('echo active'), 'active');
  assert.ok(socketsOf(here, stopped.pid) <= before, 'the server connected to the stopped process');

  // Its shell has taken the terminal back, so a signal alone would only stop it again.
  await one.enter('fg');
  await until(async () => (await here.ls()).length === 2);
  done(await agent.run('echo back', { session_id: stopped.id }), 'back');
});

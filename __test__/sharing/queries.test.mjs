// In a shared terminal it is the person's window that answers a program's queries, however slowly.
import { test } from 'node:test';
import { suspend } from '../support/delivery.mjs';
import { machine } from '../support/person.mjs';
import { done, inState } from '../support/shells.mjs';

const QUERY = String.raw`printf '\e[6n'; read -sdR`;

test('a program that waits for the window to answer is running, and not asking', async (t) => {
  const here = machine(t);
  const [person, agent] = await Promise.all([here.terminal(), here.server()]);
  await person.share();
  done(await agent.run('true'));
  const resume = suspend(t, person.pid);
  inState(await agent.run(`${QUERY}; read -p 'Name? '`, { timeout: 0.2 }), 'running');
  resume();
  inState(await agent.call('wait_for'), 'needs_input', /Name\?/);
});

test('a window that never answers does not hide a question for good', async (t) => {
  const here = machine(t);
  const [person, agent] = await Promise.all([here.terminal(), here.server()]);
  await person.share();
  done(await agent.run('true'));
  suspend(t, person.pid);
  inState(await agent.run(String.raw`printf '\e[6n'; read -p 'Name? '`), 'needs_input', /Name\?/);
});

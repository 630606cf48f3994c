// What a client has and has not been shown, and which command a wait is about.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { untilIdle } from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { connect, startHttp } from '../support/http.mjs';
import { commandLine, machine } from '../support/person.mjs';
import { done, inState } from '../support/shells.mjs';

async function start(t) {
  const here = machine(t);
  const server = await here.server();
  /** Has `command` print only after its call has returned. */
  async function leaveUnread(command) {
    const pause = gate(t);
    inState(await server.run(`${pause.command}; ${command}`, { timeout: 0.05 }), 'running');
    await pause.open();
    await untilIdle(here);
  }
  return { ...server, leaveUnread };
}

/** The lines of a reply's output, without any in brackets that stand between commands. */
const printed = ({ output }) => output.split('\n').filter((line) => !line.startsWith('['));

test('read_output skips what was seen between two unread outputs', async (t) => {
  const { run, call, leaveUnread } = await start(t);
  await leaveUnread('echo first');
  done(await run('seq 300'), /^300$/m);
  await leaveUnread('echo second');
  done(await run('pwd'));
  assert.deepEqual(printed(await call('read_output')), ['first', 'second']);
  assert.match((await call('read_output')).text, /^\[.*nothing new/);
});

test('read_output gives each of many unread outputs once, in order', async (t) => {
  const { run, call, leaveUnread } = await start(t);
  const missed = ['a', 'b', 'c', 'd', 'e'].map((letter) => `missed ${letter}`);
  for (const line of missed) {
    await leaveUnread(`echo ${line}`);
    done(await run('echo seen'), 'seen');
  }
  assert.deepEqual(printed(await call('read_output')), missed);
  assert.doesNotMatch((await run('true')).footer, /unread/);
});

test("each client is given the other's output, and not its own again", async (t) => {
  const { url } = await startHttp(t);
  const [a, b] = [await connect(t, url), await connect(t, url)];
  done(await a.run('true'));
  done(await b.run('true'));
  for (const round of [1, 2]) {
    done(await b.run(`echo b${round}`), `b${round}`);
    done(await a.run(`echo a${round}`), `a${round}`);
  }
  assert.deepEqual(printed(await a.call('read_output')), ['b1', 'b2']);
  assert.deepEqual(printed(await b.call('read_output')), ['a1', 'a2']);
});

/** Ways for someone else to type into the agent's session. */
const OTHERS = {
  async 'a person who has attached'(t) {
    const here = machine(t);
    const [person, agent] = await Promise.all([here.terminal(), here.server()]);
    done(await agent.run('true'));
    await person.enter(commandLine('attach', 'default'));
    await person.sees(/Ctrl\+\] leaves default@/);
    return { agent, type: person.type, atPrompt: () => person.sees(/\^C\nmine>/) };
  },
  async 'the person who shares it'(t) {
    const here = machine(t);
    const [person, agent] = await Promise.all([here.terminal(), here.server()]);
    await person.share();
    return { agent, type: person.type, atPrompt: () => person.sees(/\^C\nmine>/) };
  },
  async 'another client'(t) {
    const { url } = await startHttp(t);
    const [agent, other] = [await connect(t, url), await connect(t, url)];
    return { agent, type: (text) => other.type(text, { timeout: 0 }), atPrompt: () => other.call('wait_for') };
  },
};

for (const [who, join] of Object.entries(OTHERS)) {
  for (const seen of [true, false]) {
    test(`wait_for passes over the ${seen ? 'seen' : 'unread'} line of a command that ${who} has replaced`, async (t) => {
      const { agent, type, atPrompt } = await join(t);
      const [starting, serving, restarting] = [gate(t), gate(t), gate(t)];
      inState(await agent.run(`${starting.command}; echo ready; ${serving.command}`, { timeout: 0.05 }), 'running');
      await starting.open();
      await serving.reached();
      if (seen) assert.equal((await agent.call('wait_for', { text: 'ready' })).meta.matched, true);

      await type('\x03');
      await atPrompt();
      await type(`${restarting.command}; echo rea''dy again; sleep 100\r`);
      await restarting.reached();
      const early = await agent.call('wait_for', { text: 'ready', timeout: 0.2 });
      assert.deepEqual([early.meta.matched, early.meta.timed_out], [false, true], early.text);

      const [late] = await Promise.all([agent.call('wait_for', { text: 'ready' }), restarting.open()]);
      assert.equal(late.meta.matched, true);
      assert.match(late.output, /^ready again$/m);
    });
  }
}

// A shell that is slow to take a command runs it once and the reply says so, or it never runs it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import * as delivery from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { open } from '../support/library.mjs';
import { tempDir, until } from '../support/server.mjs';
import { done, forEachShell } from '../support/shells.mjs';

const { NOT_RUN, SSH, untilPrompt } = delivery;
const { assertRunsIn, assertTruthful, farHost, refusedWith, shellPid, startWithShell, suspend, tally } = delivery;

const WITH_HOOKS = ['bash', 'zsh', 'fish'];

/** In seconds: long enough to be mistaken for a shell that has lost the command. */
const LONG_DELAY = 6;

/** Start-up files with a hook that runs before each command. `once(script)` gives it a script for the next. */
function slowHook(t) {
  const file = path.join(tempDir(t), 'once');
  const hook = `test -e ${file} && /bin/sh ${file}`;
  return {
    dotfiles: {
      '.bashrc': `trap '${hook}; :' DEBUG`,
      '.zshrc': `preexec() { ${hook}; : }`,
      '.config/fish/config.fish': `function slow --on-event fish_preexec; ${hook}; end`,
    },
    once: (script) => fs.writeFileSync(file, `rm ${file}; ${script}\n`),
  };
}

async function startSlow(t, shell) {
  const hook = slowHook(t);
  const server = await startWithShell(t, shell, hook.dotfiles);
  done(await server.run('true'));
  await untilPrompt(server);
  return { server, hook, counted: tally(t), stall: gate(t) };
}

async function startSlowFar(t) {
  const hook = slowHook(t);
  const [server, host] = [await startWithShell(t), await farHost(t, { dotfiles: hook.dotfiles })];
  return { server, hook, pid: await host.enter(server), counted: tally(t), stall: gate(t) };
}

/** Whether the file from which the server's shell takes commands holds `command`. */
function isOffered(server, command) {
  const folder = server.env.XDG_RUNTIME_DIR;
  const files = fs.readdirSync(folder, { recursive: true }).filter((name) => path.basename(name) === 'command');
  return files.some((name) => fs.readFileSync(path.join(folder, name), 'utf8').includes(command));
}

// These tests spend nearly all their time waiting.
describe('a slow shell', { concurrency: 4 }, () => {
  forEachShell(
    'a slow hook only delays the command',
    async (t, shell) => {
      const { server, hook, counted } = await startSlow(t, shell);
      hook.once(`sleep ${LONG_DELAY}`);
      done(await server.run(counted.command, { timeout: 60 }));
      await assertRunsIn(t, server, 'local');
      assert.deepEqual(counted.runs(), ['local']);
    },
    WITH_HOOKS,
  );

  forEachShell(
    'a command that a hook holds up past the timeout never runs',
    async (t, shell) => {
      const { server, hook, counted, stall } = await startSlow(t, shell);
      hook.once(stall.command);
      const reply = await server.run(counted.command, { timeout: 2 });
      await stall.open();
      await assertRunsIn(t, server, 'local');
      assert.deepEqual(counted.runs(), [], reply.text);
      refusedWith(reply, NOT_RUN);
    },
    WITH_HOOKS,
  );

  forEachShell('a command for a stopped shell never runs', async (t, shell) => {
    const [server, counted] = [await startWithShell(t, shell), tally(t)];
    const resume = suspend(t, await shellPid(server));
    const reply = await server.run(counted.command, { timeout: 2 });
    resume();
    await assertRunsIn(t, server, 'local');
    assert.deepEqual(counted.runs(), [], reply.text);
    refusedWith(reply, NOT_RUN);
  });

  test('commands that were refused do not pile up in a stopped shell', async (t) => {
    const [server, counted] = [await startWithShell(t), tally(t)];
    const resume = suspend(t, await shellPid(server));
    const replies = [await server.run(counted.command, { timeout: 2 }), await server.run(counted.command, { timeout: 2 })];
    resume();
    await assertRunsIn(t, server, 'local');
    assert.deepEqual(counted.runs(), []);
    for (const reply of replies) refusedWith(reply, NOT_RUN);
  });

  test('a very short timeout still leaves the shell time to take the command', async (t) => {
    const { server, hook, counted } = await startSlow(t);
    hook.once('sleep 0.5');
    const reply = await server.run(counted.command, { timeout: 0.05 });
    assert.equal(reply.isError, false, reply.text);
    done(await server.call('wait_for'));
    assert.deepEqual(counted.runs(), ['local']);
  });

  for (const timeout of [LONG_DELAY - 1, 60]) {
    test(`a server that is paused during a call with a timeout of ${timeout} s reports the command that ran meanwhile`, async (t) => {
      const { server, hook, counted, stall } = await startSlow(t);
      hook.once(stall.command);
      const calling = server.run(counted.command, { timeout });
      await stall.reached();
      const resume = suspend(t, server.pid);
      await stall.open();
      // The server's deadlines must pass while it is stopped, so time is the condition.
      await setTimeout(LONG_DELAY * 1000);
      await until(() => counted.runs().length > 0, 'the command runs');
      resume();
      done(await calling);
      await assertRunsIn(t, server, 'local');
      assert.deepEqual(counted.runs(), ['local']);
    });
  }

  forEachShell(
    'a call that is cancelled during a slow hook never runs',
    async (t, shell) => {
      const { server, hook, counted, stall } = await startSlow(t, shell);
      const cancel = new AbortController();
      hook.once(stall.command);
      const calling = server.call('persistent_shell', { command: counted.command }, { signal: cancel.signal });
      await stall.reached();
      assert.ok(isOffered(server, counted.command));
      cancel.abort();
      await assert.rejects(calling);
      // MCP has no reply to a cancellation.
      await until(() => !isOffered(server, counted.command), 'the command is withdrawn');
      await stall.open();
      await server.call('wait_for');
      await assertRunsIn(t, server, 'local');
      assert.deepEqual(counted.runs(), []);
    },
    WITH_HOOKS,
  );

  test('behind ssh, a slow hook only delays the command', SSH, async (t) => {
    const { server, hook, counted } = await startSlowFar(t);
    hook.once(`sleep ${LONG_DELAY}`);
    done(await server.run(counted.command, { timeout: 60 }));
    await assertRunsIn(t, server, 'far');
    assert.deepEqual(counted.runs(), ['far']);
  });

  test('behind ssh, the refusal is true when a hook outlasts the timeout', SSH, async (t) => {
    const { server, hook, counted, stall } = await startSlowFar(t);
    hook.once(stall.command);
    const reply = await server.run(counted.command, { timeout: 2 });
    await stall.open();
    await assertRunsIn(t, server, 'far');
    assertTruthful(reply, counted.runs());
  });

  test('behind ssh, the refusal is true when the shell is stopped', SSH, async (t) => {
    const { server, pid, counted } = await startSlowFar(t);
    const resume = suspend(t, pid);
    const reply = await server.run(counted.command, { timeout: 2 });
    resume();
    await assertRunsIn(t, server, 'far');
    assertTruthful(reply, counted.runs());
  });

  test('in the library, a command for a stopped shell rejects and never runs', async (t) => {
    const [term, counted] = [await open(t), tally(t)];
    const resume = suspend(t, term.pid);
    await assert.rejects(term.run(counted.command, { timeoutMs: 2000 }), { message: NOT_RUN });
    resume();
    assert.equal((await term.run('echo next')).output, 'next');
    assert.deepEqual(counted.runs(), []);
  });
});

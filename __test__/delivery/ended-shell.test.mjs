// When the shell that a client last used is gone, or another is in front of it, the client is refused: once,
// or after a lost connection until it says where to go on.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as delivery from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { connect, startHttp } from '../support/http.mjs';
import { open, patient } from '../support/library.mjs';
import { commandLine, machine } from '../support/person.mjs';
import { needs } from '../support/programs.mjs';
import { until } from '../support/server.mjs';
import { done, forEachShell, inState } from '../support/shells.mjs';
import { startWithTmux } from '../support/tmux.mjs';

const { LOCAL, NOT_RUN, NOT_TYPED, SHELL_ENDED, SSH, SSH_MESSAGE } = delivery;
const { assertRunsIn, farHost, refusedWith, shellPid, startWithShell, tally, together, untilGone } = delivery;

const NESTED_BASH = 'env WHERE=inner bash';

/** Asserts that one command is refused and never runs, and that the next runs in the shell `where`. */
async function assertRefusedOnce(t, server, patterns, where = 'local') {
  const counted = tally(t);
  refusedWith(await server.run(counted.command), NOT_RUN, ...patterns);
  await assertRunsIn(t, server, where);
  assert.deepEqual(counted.runs(), []);
}

/** Asserts that commands are refused and never run, until one has `local`. That runs in the shell `where`. */
async function assertRefusedUntilTold(t, server, patterns, where = 'local', local = true) {
  const counted = tally(t);
  for (let count = 0; count < 2; count++) refusedWith(await server.run(counted.command), NOT_RUN, ...patterns);
  await assertRunsIn(t, server, where, { local });
  assert.deepEqual(counted.runs(), []);
}

/** Starts a nested shell on this machine and runs a command in it. Gives its process id. */
async function enterNested(server, command = NESTED_BASH) {
  inState(await server.run(command), 'needs_input');
  return shellPid(server);
}

async function kill(pid) {
  process.kill(pid, 'SIGKILL');
  await untilGone(pid);
}

async function twoClients(t) {
  const { url } = await startHttp(t);
  return [await connect(t, url), await connect(t, url)];
}

forEachShell(
  'a far shell that has timed out',
  async (t, shell) => {
    if (SSH.skip) return t.skip(SSH.skip);
    const [server, host] = [await startWithShell(t), await farHost(t, { shell: shell.command })];
    await host.enter(server);
    done(await server.run('TMOUT=1'));
    await host.disconnected();
    await assertRefusedUntilTold(t, server, [SHELL_ENDED, /auto-logout|timeout|Connection to \S+ closed/]);
  },
  ['bash', 'zsh'],
);

test('a nested shell on this machine that has timed out', async (t) => {
  const server = await startWithShell(t);
  const pid = await enterNested(server);
  done(await server.run('TMOUT=1'));
  await untilGone(pid);
  await assertRefusedOnce(t, server, [SHELL_ENDED, /auto-logout/]);
});

forEachShell('nested in bash, and killed', async (t, shell) => {
  const server = await startWithShell(t);
  await kill(await enterNested(server, `env WHERE=inner ${shell.command}`));
  await assertRefusedOnce(t, server, [SHELL_ENDED]);
});

// PowerShell has no job control, and itself aborts after a shell that took the terminal from it is killed.
forEachShell(
  'around a nested bash that is killed',
  async (t, shell) => {
    const server = await startWithShell(t, shell);
    await kill(await enterNested(server));
    await assertRefusedOnce(t, server, [SHELL_ENDED]);
  },
  ['bash', 'zsh', 'sh', 'fish'],
);

test('when the innermost of three shells ends, the middle one takes over', SSH, async (t) => {
  const [server, host] = [await startWithShell(t), await farHost(t)];
  await enterNested(server);
  await host.enter(server);
  await host.drop();
  await assertRefusedUntilTold(t, server, [SHELL_ENDED, SSH_MESSAGE], 'inner');
});

/** Ways to end up at a far shell's prompt in the session `default`. */
const LOGINS = {
  'ssh': (server, host) => host.enter(server),
  async 'ssh, with no command since'(server, host) {
    assert.match((await server.run(host.login)).footer, /nested shell/);
  },
  async 'exec ssh'(server, host) {
    inState(await server.run(`exec ${host.login}`), 'needs_input');
    done(await server.run('printenv WHERE'), 'far');
  },
  async "ssh as the session's command"(server, host) {
    await server.call('session_manager', { action: 'create', session_id: 'default', command: host.login });
    assert.equal((await server.call('wait_for', { regex: '[$#] ?$' })).meta.matched, true);
    done(await server.run('printenv WHERE'), 'far');
  },
};

for (const [way, logIn] of Object.entries(LOGINS)) {
  async function dropped(t) {
    const [server, host] = [await startWithShell(t), await farHost(t)];
    await logIn(server, host);
    await host.drop();
    return server;
  }

  test(`${way}: commands are refused`, SSH, async (t) => {
    await assertRefusedUntilTold(t, await dropped(t), [SHELL_ENDED, SSH_MESSAGE]);
  });

  for (const [tool, ending] of Object.entries({ send_input: '', type: '\r' })) {
    test(`${way}: ${tool} is refused`, SSH, async (t) => {
      const [server, counted] = [await dropped(t), tally(t)];
      const reply = await server.call(tool, { text: counted.command + ending, timeout: 30 });
      refusedWith(reply, NOT_TYPED, SHELL_ENDED, SSH_MESSAGE);
      await assertRunsIn(t, server, 'local', LOCAL);
      assert.deepEqual(counted.runs(), []);
    });
  }
}

/** What the far shell was doing when its connection ended. */
const FAR_DOINGS = {
  'has had no command': () => {},
  'has run a command': shellPid,
  'runs a program that asks': async (server) => inState(await server.run('read -p "Password: " answer'), 'needs_input'),
  'runs a REPL': async (server) => inState(await server.run('python3 -q'), 'needs_input'),
  'has half a line': (server) => shellPid(server).then(() => server.call('type', { text: ': ;' })),
  'has half a first line': (server) => server.call('type', { text: ': ;' }),
};

/** What the command that connected does next. Each runs `note` as it gets the terminal. */
const RESTS = {
  'sleeps': (note) => `${note}; sleep 600`,
  'runs what it reads': (note) => `${note}; sh -s >/dev/null 2>&1`,
  'runs what it reads in raw mode': (note) =>
    `python3 -c 'import os, tty; tty.setraw(0); os.system("${note}"); os.system(os.read(0, 999).strip())'`,
  'starts a shell': (note) => `${note}; bash`,
  'connects to another host': async (note, t) => (await farHost(t, { shell: `'${note}; exec bash'` })).login,
};

for (const [doing, begin] of Object.entries(FAR_DOINGS)) {
  for (const [next, rest] of Object.entries(RESTS)) {
    test(`text is refused if its far shell ${doing}, and the command that connected then ${next}`, SSH, async (t) => {
      const [server, host, counted, begun] = [await startWithShell(t), await farHost(t), tally(t), tally(t)];
      inState(await server.run(`${host.login}; ${await rest(begun.command, t)}`), 'needs_input');
      await begin(server);
      await host.drop();
      await until(() => begun.runs().length > 0);
      refusedWith(await server.send(counted.command, { timeout: 5 }), NOT_TYPED, SHELL_ENDED, SSH_MESSAGE);
      if (rest === RESTS.sleeps) {
        // Nor was it left in the terminal, for the shell to read afterwards.
        await server.call('sendKey', { key: 'Ctrl+C' });
        await assertRunsIn(t, server, 'local', LOCAL);
      }
      assert.deepEqual(counted.runs(), []);
    });
  }
}

test('lines that wait for a far program do not go to what follows its connection', SSH, async (t) => {
  const [server, host, counted, begun] = [await startWithShell(t), await farHost(t), tally(t), tally(t)];
  inState(await server.run(`${host.login}; ${RESTS['runs what it reads'](begun.command)}`), 'needs_input');
  inState(await server.run('read first; sleep 600'), 'needs_input');
  await server.send(`one\n${counted.command}`, { timeout: 0.2 });
  await host.drop();
  await until(() => begun.runs().length > 0);
  inState(await server.call('wait_for', { timeout: 30 }), 'needs_input');
  assert.deepEqual(counted.runs(), []);
});

test('a far shell that reads whole lines is not taken for the end of its connection', SSH, async (t) => {
  const [server, host] = [await startWithShell(t), await farHost(t)];
  await host.enter(server);
  inState(await server.run('sh'), 'needs_input');
  assert.match((await server.send('A=1\necho "$WHERE$A"')).output, /far1/);
});

for (const how of ['run', 'send']) {
  test(`nothing is refused after the client's own exit, by ${how}`, SSH, async (t) => {
    const [server, host] = [await startWithShell(t), await farHost(t)];
    await enterNested(server);
    await host.enter(server);
    done(await server[how]('exit 0'));
    await assertRunsIn(t, server, 'inner');
    done(await server[how]('exit 0'));
    await assertRunsIn(t, server, 'local');
  });
}

test('a wait_for that reports the end says how to go on', SSH, async (t) => {
  const [server, host, busy] = [await startWithShell(t), await farHost(t), gate(t)];
  await host.enter(server);
  inState(await server.run(busy.command, { timeout: 0.05 }), 'running');
  await busy.reached();
  await host.drop();
  assert.match(done(await server.call('wait_for'), SSH_MESSAGE, 255).footer, /connection is lost.*local/);
  await assertRefusedUntilTold(t, server, [SHELL_ENDED]);
});

test('a call on another session does not use up the refusal', async (t) => {
  const server = await startWithShell(t);
  await kill(await enterNested(server));
  done(await server.run('true', { session_id: 'other' }));
  await assertRefusedOnce(t, server, [SHELL_ENDED]);
});

test('each of two clients is refused', SSH, async (t) => {
  const [[a, b], host] = [await twoClients(t), await farHost(t)];
  await host.enter(a);
  await assertRunsIn(t, b, 'far');
  await host.drop();
  for (const client of [a, b]) await assertRefusedUntilTold(t, client, [SHELL_ENDED, SSH_MESSAGE]);
});

test("one client's exit is news to the other", async (t) => {
  const [a, b] = await twoClients(t);
  await enterNested(a);
  await assertRunsIn(t, b, 'inner');
  done(await a.run('exit 0'));
  await assertRunsIn(t, a, 'local');
  await assertRefusedOnce(t, b, [SHELL_ENDED]);
});

test('a nested shell that another client started', async (t) => {
  const [a, b] = await twoClients(t);
  await assertRunsIn(t, a, 'local');
  await enterNested(b);
  await assertRefusedOnce(t, a, [/another shell/], 'inner');
});

test('a nested shell that a person started', async (t) => {
  const here = machine(t);
  const [person, agent] = await Promise.all([here.terminal(), here.server()]);
  await assertRunsIn(t, agent, 'local');
  await person.enter(commandLine('attach', 'default'));
  await person.sees(/Ctrl\+\] leaves default@/);
  await person.enter(`env WHERE=inner PS1='inner$ ' bash --norc`);
  await person.sees(/^inner\$/m);
  await until(async () => (await here.ls())[0].state === 'needs_input');
  await assertRefusedOnce(t, agent, [/another shell/], 'inner');
});

for (const [method, outcome] of Object.entries({ run: NOT_RUN, send: NOT_TYPED })) {
  test(`the library's ${method} rejects`, SSH, async (t) => {
    const [term, host, counted] = [await open(t), await farHost(t), tally(t)];
    assert.equal((await term.run(host.login)).state, 'needs_input');
    assert.equal((await term.run('printenv WHERE')).output, 'far');
    await host.drop();
    await assert.rejects(term[method](counted.command, patient), ({ message }) => {
      for (const pattern of [outcome, SHELL_ENDED, SSH_MESSAGE]) assert.match(message, pattern);
      return true;
    });
    assert.equal((await term.run(counted.command, LOCAL)).exitCode, 0);
    assert.deepEqual(counted.runs(), ['local']);
  });
}

test('calls that were sent together are all refused', SSH, async (t) => {
  const [server, host, counted] = [await startWithShell(t), await farHost(t), tally(t)];
  await host.enter(server);
  await host.drop();
  const [, ...runs] = await together(server, () => [
    server.call('read_output'),
    server.run(counted.command),
    server.run(counted.command),
  ]);
  for (const reply of runs) refusedWith(reply, NOT_RUN, SHELL_ENDED);
  await assertRunsIn(t, server, 'local', LOCAL);
  assert.deepEqual(counted.runs(), []);
});

for (const prompt of ['[prod] ~ > ', 'me@far » ']) {
  test(`a far shell whose prompt is "${prompt}"`, SSH, async (t) => {
    const [server, host] = [await startWithShell(t), await farHost(t, { dotfiles: { '.bashrc': `PS1='${prompt}'` } })];
    inState(await server.run(host.login), 'needs_input');
    await host.drop();
    await assertRefusedUntilTold(t, server, [SHELL_ENDED, SSH_MESSAGE]);
  });
}

test('a second hop with the same prompt, typed at a first that had no hooks yet', SSH, async (t) => {
  const [server, host, next] = [await startWithShell(t), await farHost(t), await farHost(t)];
  inState(await server.run(host.login), 'needs_input');
  await server.send(next.login);
  await until(async () => /^far$/m.test((await server.send('printenv WHERE')).output));
  await next.drop();
  await until(async () => SSH_MESSAGE.test((await server.json('takeScreenshot')).content));
  await assertRefusedUntilTold(t, server, [SHELL_ENDED], 'far', false);
});

test('a second hop with another prompt, which drops with no message', SSH, async (t) => {
  const dotfiles = { '.bashrc': `PS1='second$ '` };
  const [server, host, next] = [await startWithShell(t), await farHost(t), await farHost(t, { dotfiles })];
  inState(await server.run(host.login), 'needs_input');
  await server.send(`${next.login} 2>/dev/null`);
  const isAtSecond = async () => (await server.json('takeScreenshot')).content.endsWith('second$');
  await until(isAtSecond);
  inState(await server.send('true'), 'needs_input');
  await next.drop();
  await until(async () => !(await isAtSecond()));
  await assertRefusedUntilTold(t, server, [SHELL_ENDED], 'far', false);
});

test('text is not typed behind a link that has yet to take a trigger', SSH, async (t) => {
  const [server, host, counted] = [await startWithShell(t), await farHost(t), tally(t)];
  await host.enter(server);
  host.link.freeze();
  refusedWith(await server.run('true', { timeout: 0.1 }), NOT_RUN);
  refusedWith(await server.send(counted.command), NOT_TYPED, /did not respond/);
});

test('in a tmux pane, text that was meant for ssh is refused once', { skip: SSH.skip || needs('tmux').skip }, async (t) => {
  const [server, host, counted] = [await startWithTmux(t), await farHost(t), tally(t)];
  const pane = { session_id: 'tmux:%0' };
  await server.send(host.login, pane);
  await server.send('printenv WHERE', pane);
  assert.equal((await server.call('wait_for', { ...pane, regex: '^far$' })).meta.matched, true);
  await host.drop();
  refusedWith(await server.send(counted.command, pane), NOT_TYPED, /ssh is no longer in front/);
  await server.send(counted.command, pane);
  await until(() => counted.runs().length > 0);
  assert.deepEqual(counted.runs(), ['local']);
});

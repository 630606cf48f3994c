// Shells inside shells: on this machine, as another user, and behind ssh.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { find, needs } from '../support/programs.mjs';
import { startServer, tempDir } from '../support/server.mjs';
import * as shells from '../support/shells.mjs';
import { startSshd } from '../support/sshd.mjs';

const { OFFLINE, SETTLED_HOME, behaves, done, forEachShell, inState, refused, runCases } = shells;
const SSH = needs('ssh', 'sshd', 'ssh-keygen');
const AS_ROOT = process.getuid() === 0 ? needs('su') : { skip: 'su asks all but root for a password' };

const start = (t, dotfiles) => startServer(t, { env: OFFLINE, dotfiles: { ...SETTLED_HOME, ...dotfiles } });

/** Starts a nested shell with `command`, tries it, and leaves it. */
async function visit(server, command, inside = () => {}) {
  const { run } = server;
  done(await run('outer=kept'), '');
  inState(await run(command), 'needs_input');
  done(await run('echo "[$outer]"'), '[]');
  await inside();
  assert.doesNotMatch((await server.call('getContent')).text, /__tm|7331/);
  done(await run('exit 5'), undefined, 5);
  done(await run('echo $outer'), 'kept');
}

/** Text that a terminal, a line editor or ssh would act on, were it typed as it is. */
async function takesAwkwardText({ run }, { say }) {
  const text = `a\tb !! é\n~.\n${'x'.repeat(6000)}`;
  done(await run(`${say({ sh: `printf '%s\\n'`, pwsh: 'echo' })} '${text}'`), text);
}

/** The files under `home` that hold `text`. */
function filesWith(home, text) {
  const files = fs.readdirSync(home, { recursive: true }).map((name) => path.join(home, name));
  return files.filter((file) => fs.lstatSync(file).isFile() && text.test(fs.readFileSync(file, 'utf8')));
}

forEachShell('nested in bash, and in no history file', async (t, shell) => {
  const server = await start(t, {
    '.bashrc': 'HISTFILE=~/.bash_history; PROMPT_COMMAND="history -a"',
    '.zshrc': 'HISTFILE=~/.zsh_history SAVEHIST=99; setopt share_history hist_ignore_space',
  });
  await visit(server, shell.command, () => behaves(server));
  done(await server.run(`test -z "$(jobs)"`), '');
  await server.run('exit');
  assert.deepEqual(filesWith(server.env.HOME, /7331|__tm|outer|typed|again/), []);
});

test("a shell that is a session's command, or a one-shot's, leaves the history file whole", async (t) => {
  const history = 'echo old\n'.repeat(5000);
  const server = await start(t, { '.bashrc': 'HISTSIZE=-1 HISTFILESIZE=-1', '.bash_history': history });
  await server.call('execute_command', { command: 'bash --norc -i', stdin: 'echo typed\n' });
  for (const command of ['bash --norc', 'bash']) {
    const session = { session_id: command };
    await server.call('session_manager', { action: 'create', command, ...session });
    assert.match((await server.send('echo typed', session)).output, /typed/);
    await server.send('exit', session);
    await server.call('session_manager', { action: 'close', ...session });
  }
  assert.ok(fs.readFileSync(path.join(server.env.HOME, '.bash_history'), 'utf8') === history);
});

forEachShell('as another user, who cannot read our files', async (t, shell) => {
  if (AS_ROOT.skip) return t.skip(AS_ROOT.skip);
  const home = tempDir(t, SETTLED_HOME);
  const server = await start(t);
  done(await server.run(`chown -R nobody ${home}; cd ${home}`), '');
  const su = `HOME=${home} TMPDIR=${home} XDG_RUNTIME_DIR=${home} su -m -s ${shell.path} nobody${shell.args ?? ''}`;
  await visit(server, su, async () => {
    done(await server.run('id -un'), 'nobody');
    await takesAwkwardText(server, shell);
  });
});

forEachShell('behind ssh', async (t, shell) => {
  if (SSH.skip) return t.skip(SSH.skip);
  const home = tempDir(t, { ...SETTLED_HOME, '.bashrc': 'HISTFILE=~/.bash_history; PROMPT_COMMAND="history -a"' });
  const ssh = await startSshd(t, { HOME: home, LANG: 'C.UTF-8', ...OFFLINE });
  const server = await start(t);
  await visit(server, `${ssh} ${shell.command}`, async () => {
    done(await server.run('printenv SSH_CONNECTION'), /^127\.0\.0\.1 /);
    await behaves(server);
  });
  assert.deepEqual(filesWith(home, /7331|__tm|typed|again/), []);
});

test('three deep, the last through ssh and su', { ...SSH, ...AS_ROOT }, async (t) => {
  const ssh = await startSshd(t, { HOME: tempDir(t), LANG: 'C.UTF-8' });
  const server = await start(t);
  const { run, cwd } = server;
  await visit(server, ssh, () =>
    visit(server, 'cd /; su -s /bin/bash nobody', async () => {
      await takesAwkwardText(server, { say: ({ sh }) => sh });
      const lines = `${'y'.repeat(99)}\n`.repeat(10_500);
      done(await run(`wc -c <<'END'\n${lines}END`, { timeout: 100 }), String(lines.length));
      await visit(server, 'sh');
    }),
  );
  assert.equal((await run('true')).meta.cwd, cwd);
});

test('a nested shell that is only typed into keeps no history either', async (t) => {
  const { run, send, env } = await start(t);
  inState(await run('bash'), 'needs_input');
  await send('echo unhooked');
  done(await send('exit 0'));
  assert.deepEqual(filesWith(env.HOME, /unhooked/), []);
});

/** Programs that wait for a line, with the keys that end each. Some put up a shell's prompt. */
const NO_SHELLS = {
  python: ['python3 -q', 'Ctrl+D'],
  'python with a prompt of $': [`python3 -qi -c 'import sys; sys.ps1 = "$ "'`, 'Ctrl+D'],
  node: ['node', 'Ctrl+D'],
  vim: [`vim -u NONE -n -c 'normal ime@host:~$ '`, 'Z Q'],
  cat: [`printf '$ '; cat`, 'Ctrl+D'],
  read: [`read -p '$ ' line`, 'Enter'],
  'read with a line editor': [`read -e -p 'me@host:~$ ' line`, 'Enter'],
  'read in a script': [`bash -c 'read -p "$ " line'`, 'Enter'],
};

const NEVER_TYPED_INTO = Object.fromEntries(
  Object.entries(NO_SHELLS).flatMap(([name, [command, keys]]) =>
    ['run', 'send'].map((how) => [
      `${name}, started by ${how}`,
      async (server, enter) => {
        await enter();
        inState(await server[how](command), 'needs_input');
        const screen = async () => (await server.json('takeScreenshot')).content;
        const before = await screen();
        refused(await server.run('echo typed'), /holds the session/);
        assert.equal(await screen(), before);
        done(await server.press(keys));
      },
    ]),
  ),
);

test('nothing is typed into what is no shell', needs('python3', 'vim'), async (t) => {
  await runCases(t, await start(t), NEVER_TYPED_INTO, () => {});
});

test('nor behind ssh', { ...SSH, ...needs('python3', 'vim') }, async (t) => {
  const server = await start(t);
  const ssh = await startSshd(t, { HOME: tempDir(t), PATH: server.env.PATH });
  const enter = async () => {
    if ((await server.run('printenv SSH_TTY')).meta.exit_code === 0) return;
    inState(await server.run(`${ssh} bash --norc`), 'needs_input');
    done(await server.run('true'));
  };
  await runCases(t, server, NEVER_TYPED_INTO, enter);
  done(await server.run('exit 0'));
  inState(await server.run(`${ssh} python3 -q`), 'needs_input');
  refused(await server.run('echo typed'), /holds the session/);
});

for (const shell of ['zsh -f', 'fish --no-config']) {
  test(`${shell} with no hooks keeps output that has no newline`, needs(shell.split(' ')[0]), async (t) => {
    const { run, send, call } = await startServer(t, { dotfiles: SETTLED_HOME });
    inState(await run(shell), 'needs_input');
    for (const count of [1, 3, 119, 121, 200]) {
      await send(`printf %0${count}d 0`);
      assert.match((await call('read_output', { from_line: 1 })).output, new RegExp(`(?<![%\\d])0{${count}}[#%⏎~¶]?$`, 'm'));
    }
  });
}

for (const fish of ['fish', 'fish-4']) {
  test(`a nested ${fish} takes commands while a job from its start-up is at work`, needs(fish), async (t) => {
    // As its indexing of manual pages is on its first run.
    const config = `sh -c 'while kill -0 $PPID; do :; done' >/dev/null 2>&1 &\ndisown\n`;
    const { run } = await startServer(t, { dotfiles: { ...SETTLED_HOME, '.config/fish/config.fish': config } });
    inState(await run(find(fish)), 'needs_input');
    done(await run('echo (math 6 x 7)'), '42');
    done(await run('false'), '', 1);
  });
}

test('a padded line that ends in a return and a newline is one line', async (t) => {
  const { run } = await startServer(t);
  done(await run(String.raw`printf '%-250s\r\n' one two; echo; echo three`), 'one\ntwo\n\nthree');
});

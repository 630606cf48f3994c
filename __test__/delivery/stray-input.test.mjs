// What was left on a shell's line is not run as a part of the next input.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { needs } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';
import { SETTLED_HOME, done, forEachShell } from '../support/shells.mjs';

const ASKS = String.raw`printf '\033[6n\033[c'; sleep 0.1`;

forEachShell(
  'answers to queries that a command left unread are not run',
  async (t, shell) => {
    const { run, send, call } = await startServer(t, { dotfiles: SETTLED_HOME });
    await run('true', { shell: shell.path });
    for (const ask of [run, send]) {
      await ask(ASKS);
      done(await send('echo typed'), /(^|\n)typed$/);
      await ask(ASKS);
      done(await run('echo next'), 'next');
    }
    assert.doesNotMatch((await call('getContent')).text, /not found|syntax error|Unknown command/i);
  },
  ['bash', 'zsh', 'fish'],
);

test('text typed ahead is kept, though the command then asks the terminal', async (t) => {
  const { run, send, type, call, cwd } = await startServer(t);
  await run(String.raw`until [ -e go ]; do sleep 0.02; done; printf '\033[5n'; sleep 0.1`, { timeout: 0.2 });
  await type('echo ke', { timeout: 0.2 });
  fs.writeFileSync(`${cwd}/go`, '');
  await call('wait_for');
  done(await send('pt'), /(^|\n)ke.*pt$/);
});

test('zsh with no line editor discards a half-typed line', needs('zsh'), async (t) => {
  const { run, type, cwd } = await startServer(t, { dotfiles: { '.zshrc': 'unsetopt zle\n' } });
  await run('true', { shell: 'zsh' });
  for (const text of ['touch made', `touch made ${' '.repeat(5000)}`]) {
    await type(text);
    done(await run('echo next'), 'next');
  }
  assert.deepEqual(fs.readdirSync(cwd), []);
});

// What a command leaves behind, and what happens between its end and the prompt.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { needs } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';

const start = (t, shell, options) => startServer(t, { args: ['--shell', shell, '--no-rc'], ...options });

for (const shell of ['bash', 'zsh', 'dash']) {
  test(`${shell}: a terminal left raw is put back, and stty is kept`, needs(shell, 'python3'), async (t) => {
    const { run, send, press } = await start(t, shell);
    await run('stty -ixon -iexten');
    for (const ending of ['1/0', 'pass']) {
      await run(`python3 -c 'import tty; tty.setraw(0); ${ending}'`);
      await run('head -1');
      assert.equal((await send('a')).meta.state, 'idle');
      await run('cat');
      assert.equal((await press('Ctrl+C')).meta.exit_code, 130);
    }
    assert.match((await run('stty -a')).output, /-ixon[^]*-iexten/);
  });
}

for (const shell of ['bash', 'zsh']) {
  test(`${shell}: after a failure the modes are restored, and only if they changed`, needs(shell, 'python3'), async (t) => {
    const { run } = await start(t, shell);
    for (const mode of ['echo', 'icanon', 'isig', 'icrnl', 'opost', 'onlcr']) {
      await run(`sh -c 'st""ty -${mode}; exit 1'`);
      assert.match((await run(`sh -c 'st""ty -a'`)).output, new RegExp(`\\s${mode}\\s`));
    }
    await run('__tmcp_mend_terminal() { echo mended >> log; }; : > log');
    assert.equal((await run('ls missing')).meta.exit_code, 2);
    assert.equal((await run('cat log')).output, '');
  });

  test(`${shell}: an ERR trap runs once for each failure`, needs(shell), async (t) => {
    const { run, send } = await start(t, shell);
    await run(`trap 'echo rollback >> log' ERR; false`);
    assert.equal((await run('false')).meta.exit_code, 1);
    await send('false');
    assert.equal((await run('wc -l < log')).output.trim(), '3');
  });
}

const HOOKS = {
  bash: { '.bashrc': `PROMPT_COMMAND='[ "$PWD" != / ] || echo blocked'` },
  zsh: { '.zshrc': 'precmd() { [ "$PWD" != / ] || echo blocked }' },
  fish: { '.config/fish/config.fish': 'function hook --on-event fish_prompt; test $PWD = /; and echo blocked; end' },
};
for (const [shell, dotfiles] of Object.entries(HOOKS)) {
  test(`${shell}: what a prompt hook prints is in the command's reply`, needs(shell), async (t) => {
    const { run } = await startServer(t, { args: ['--shell', shell], dotfiles });
    assert.equal((await run('printf one; cd /')).output, 'one\nblocked');
  });
}

test("a reply does not wait for a slow theme, and direnv's messages still come", needs('direnv'), async (t) => {
  const dotfiles = { '.bashrc': `eval "$(direnv hook bash)"; PS1='$(sleep 0.03; while [ -e ~/hold ]; do sleep 0.01; done)$ '` };
  const { run, call, env } = await startServer(t, { dotfiles, files: { 'app/.envrc': 'export APP=on' } });
  assert.equal((await run('touch ~/hold')).meta.exit_code, 0);
  fs.rmSync(path.join(env.HOME, 'hold'));
  assert.match((await call('getContent')).text, /touch ~\/hold\n\$/);
  assert.match((await run('cd app')).output, /is blocked/);
  await run('true');
  assert.match((await run('direnv allow')).output, /direnv: export \+APP/);
  assert.match((await run('cd ..')).output, /direnv: unloading/);
});

for (const shell of ['bash', 'zsh', 'dash', 'fish']) {
  test(`${shell}: a directory with a newline in its name`, needs(shell), async (t) => {
    const { run, cwd } = await start(t, shell, { files: { 'a\né/f': '' } });
    assert.equal((await run('cd a*')).meta.cwd, path.join(cwd, 'a\né'));
  });
}

test('a program that dies on the alternate screen is heard, and the screen is left', async (t) => {
  const { run } = await start(t, 'bash');
  assert.equal((await run('tput smcup; echo "fatal: no config"; false')).output, 'fatal: no config');
  assert.equal((await run('read -p "Name? "')).output, 'Name?');
});

// Prompt hooks that, like ours, put themselves first and last.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { find, needs } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';
import { done, inState } from '../support/shells.mjs';

const RIVAL = String.raw`
rival() {
  local status=$? rest=$PROMPT_COMMAND
  if [[ $rest != rival_first$'\n'*$'\n'rival_last ]]; then
    rest=${'$'}{rest//rival_first/}
    PROMPT_COMMAND=rival_first$'\n'${'$'}{rest//rival_last/}$'\n'rival_last
  fi
  return $status
}
rival_first() { rival; }
rival_last() { :; }
PROMPT_COMMAND=rival_first
`;

for (const name of ['bash', 'bash-4.4']) {
  test(`${name} does not fight a hook that moves itself at every prompt`, needs(name), async (t) => {
    const { run, send, press } = await startServer(t, { args: ['--shell', find(name)], dotfiles: { '.bashrc': RIVAL } });
    const sizes = [];
    for (let round = 0; round < 10; round++) sizes.push((await run('echo ${#PROMPT_COMMAND}')).output);
    assert.equal(sizes[9], sizes[4]);
    done(await run('echo out; (exit 3)'), 'out', 3);
    assert.equal((await send('(exit 4)')).meta.exit_code, 4);
    inState(await run('cat'), 'needs_input');
    assert.equal((await press('Ctrl+C')).meta.exit_code, 130);
    done(await run('PROMPT_COMMAND=true'), '');
    assert.equal((await send('(exit 5)')).meta.exit_code, 5);
  });
}

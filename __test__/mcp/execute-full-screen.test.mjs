// execute_command ends a full-screen program only when it waits for keys, and then says so.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';

const ALTERNATE_SCREEN = String.raw`printf '\033[?1049h'`;

async function execute(t, command) {
  const { call } = await startServer(t);
  return call('execute_command', { command, timeout: 100 });
}

// Each is quiet for a second, which is what a program that waits for keys looks like.
const WORK = {
  'sleeps': `${ALTERNATE_SCREEN}; sleep 1; echo done`,
  'draws on stderr and sleeps': `${ALTERNATE_SCREEN} >&2; sleep 1; echo done`,
  'computes': `${ALTERNATE_SCREEN}; node -e 'for (const end = Date.now() + 1000; Date.now() < end; );'; echo done`,
  'waits for a pipe': `${ALTERNATE_SCREEN}; (sleep 1; echo done) | cat`,
  'leaves it again': String.raw`${ALTERNATE_SCREEN}; sleep 1; printf '\033[?1049l'; echo done`,
};

for (const [name, command] of Object.entries(WORK)) {
  test(`a command that takes the alternate screen and ${name} is left to finish`, async (t) => {
    const { meta, output, text } = await execute(t, command);
    assert.equal(meta.exit_code, 0, text);
    assert.match(output, /done/);
    assert.doesNotMatch(text, /was ended/);
  });
}

for (const command of ['vim file', 'echo before; vim file; echo after']) {
  test(`the reply to \`${command}\` says that it was ended, and why`, needs('vim'), async (t) => {
    const { meta, footer } = await execute(t, command);
    assert.equal(meta.timed_out, false);
    assert.match(footer, /was ended/);
    assert.match(footer, /full-screen|terminal/);
  });
}

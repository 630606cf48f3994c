// What is typed at a prompt for a secret stays out of the audit log, in a tmux pane as in our own sessions.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { needs } from '../support/programs.mjs';
import { tempDir, until } from '../support/server.mjs';
import { startWithTmux } from '../support/tmux.mjs';

const ANSWER = 'hunter2';

/** Answers `prompt` from a program in raw mode, in one session, and gives the audit log. */
async function logOfAnswer(t, prompt, session_id, how) {
  const dir = tempDir(t, { ask: `stty raw -echo; printf '${prompt} '; head -c ${ANSWER.length} > "\${0%/*}/got"; stty sane` });
  const file = (name) => path.join(dir, name);
  const server = await startWithTmux(t, { args: ['--audit-log', file('audit')] });
  await server.send(`sh ${file('ask')}`, { session_id, timeout: 0 });
  assert.equal((await server.call('wait_for', { session_id, text: prompt })).meta.matched, true);
  await server[how](ANSWER, { session_id, timeout: 0 });
  await until(() => fs.existsSync(file('got')) && fs.readFileSync(file('got'), 'utf8') === ANSWER);
  return fs.readFileSync(file('audit'), 'utf8');
}

for (const [kind, session] of Object.entries({ 'our own session': 'default', 'a tmux pane': 'tmux:%0' })) {
  for (const [prompt, how] of [
    ['Passcode:', 'send'],
    ['Passcode:', 'type'],
    ['Password:', 'send'],
    ['Enter passphrase:', 'send'],
    ['Enter PIN:', 'send'],
  ]) {
    test(`in ${kind}, ${how} at "${prompt}" is hidden`, needs('tmux'), async (t) => {
      const log = await logOfAnswer(t, prompt, session, how);
      assert.ok(!log.includes(ANSWER), log);
      assert.match(log, /\[hidden\]/);
    });
  }
}

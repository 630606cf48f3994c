// History, conditions and direct starts in the library.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exec } from 'terminal-mcp';
import { gate } from '../support/gate.mjs';
import { open, patient } from '../support/library.mjs';
import { needs } from '../support/programs.mjs';

test('history and read reach earlier commands', async (t) => {
  const term = await open(t);
  const first = await term.run(`echo a.b; sh -c 'exit 3' | cat`);
  assert.deepEqual([first.commandId, first.pipeStatus], [1, [3, 0]]);
  await term.run('seq 3; false');
  const entries = (await term.history()).map(({ durationMs, ...rest }) => (assert.ok(durationMs >= 0), rest));
  assert.deepEqual(entries[1], { commandId: 2, command: 'seq 3; false', who: 'agent', host: null, running: false, exitCode: 1, lines: 3 });
  assert.equal((await term.read({ commandId: 1 })).output, 'a.b');
  assert.equal((await term.read({ fromLine: -1 })).output, '3');
  assert.match((await term.read({ search: '.', allCommands: true })).output, /^\[command 1: .*\n1: a\.b$/);
  await assert.rejects(term.read({ commandId: 7 }), { code: 'NOT_FOUND' });
});

test('until, new and listening', { skip: process.platform !== 'linux' }, async (t) => {
  const [term, pause] = [await open(t), gate(t)];
  const command = `echo up 1; ${pause.command}; echo up 2; python3 -m http.server --bind 127.0.0.1 0`;
  assert.equal((await term.run(command, { until: /up \d/ })).matched, true);
  const next = term.waitFor({ text: 'up', new: true });
  await pause.open();
  assert.match((await next).output, /^up 2/);
  const { ports } = await term.waitFor({ listening: true });
  assert.equal((await fetch(`http://127.0.0.1:${ports[0]}/`)).status, 200);
});

test('show: changes', needs('less'), async (t) => {
  const term = await open(t, { files: { file: Array.from({ length: 99 }, (_, n) => `row ${n}`).join('\n') } });
  await term.run('less file');
  const { output, changes } = await term.press('j', { ...patient, show: 'changes' });
  assert.ok(changes && /^38: row 39$/m.test(output), output);
});

test('args start a program with no shell, and null unsets a variable', async (t) => {
  const args = ['%s|', 'a b', '$HOME', "it's", ''];
  assert.equal((await exec('printf', { args })).stdout, "a b|$HOME|it's||");
  assert.equal((await (await open(t, { command: 'printf', args })).waitFor()).output, "a b|$HOME|it's||");
  await assert.rejects(exec('echo hi', { args: [] }), { code: 'NOT_FOUND' });
  await assert.rejects(open(t, { args: [] }), { code: 'INVALID_ARGUMENT' });
  assert.equal((await exec('echo "${HOME-unset}"', { env: { HOME: null } })).stdout.trim(), 'unset');
  assert.equal((await (await open(t, { env: { TMPDIR: null } })).run('echo "${TMPDIR-unset}"')).output, 'unset');
});

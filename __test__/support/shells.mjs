// The shells under test, and what the tests of shells share.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { find, needs } from './programs.mjs';

/** `optional`: no package has it, so it is tested only where someone has built it. */
export const SHELLS = [
  { name: 'bash', family: 'bash' },
  { name: 'bash-4.4', family: 'bash' },
  { name: 'bash-3.2', family: 'bash', optional: true },
  { name: 'zsh', family: 'zsh' },
  { name: 'dash', family: 'sh' },
  { name: 'busybox', family: 'sh', args: ' sh' },
  { name: 'fish', family: 'fish' },
  { name: 'fish-4', family: 'fish' },
  { name: 'pwsh', family: 'pwsh' },
];

/** Keeps PowerShell from going to the network. */
export const OFFLINE = { POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off' };

/** Dotfiles that keep zsh from offering its set-up, and fish from indexing every manual page. */
export const SETTLED_HOME = {
  '.zshrc': '',
  '.cache/fish/generated_completions/none': '',
  '.local/share/fish/generated_completions/none': '',
};

/**
 * Declares a test for each shell, or each of `families`. The body gets the shell with its `path`,
 * the `command` that starts it, and `say`, which picks its wording from { bash, zsh, sh, fish, pwsh }.
 */
export function forEachShell(title, body, families) {
  for (const shell of SHELLS.filter(({ family }) => families?.includes(family) ?? true)) {
    const path = find(shell.name);
    const options = shell.optional && !path ? { skip: `needs ${shell.name}` } : needs(shell.name);
    const say = (wordings) => wordings[shell.family] ?? wordings.sh;
    const command = `${path}${shell.args ?? ''}`;
    test(`${shell.name}: ${title}`, options, (t) => body(t, { ...shell, path, command, say }));
  }
}

function check(reply, expected, output) {
  const facts = Object.fromEntries(Object.keys(expected).map((name) => [name, reply.meta[name]]));
  assert.deepEqual(facts, expected, `${JSON.stringify(facts)} in the reply:\n${reply.text}`);
  if (output instanceof RegExp) assert.match(reply.output, output);
  else if (output !== undefined) assert.equal(reply.output, output);
  return reply;
}

/** Asserts that a command ended with `code`, having printed `output` (a string or a pattern). */
export function done(reply, output, code = 0) {
  // A refusal has the state too, with the exit code of the command before.
  assert.ok(!reply.isError, reply.text);
  return check(reply, { state: 'idle', exit_code: code }, output);
}

export const inState = (reply, state, output) => check(reply, { state }, output);

/** Asserts that a command ended with some failure. */
export function failed(reply, output) {
  inState(reply, 'idle', output);
  assert.ok(reply.meta.exit_code > 0, reply.text);
}

export function refused(reply, why = /not run/) {
  assert.ok(reply.isError, reply.text);
  assert.match(reply.text, why);
}

/** Runs a command that prints `started` and then stays busy. */
export async function startBusy(server, command) {
  inState(await server.run(command, { timeout: 0.05 }), 'running');
  const reply = await server.call('wait_for', { text: 'started' });
  assert.equal(reply.meta.matched, true, reply.text);
}

/** The least that must hold in any shell, whatever its dotfiles. */
export async function behaves(server) {
  done(await server.run('/bin/echo hi'), 'hi');
  done(await server.run(`/bin/sh -c 'printf half; exit 7'`), 'half', 7);
  inState(await server.run(`/bin/sh -c 'printf "Name? "; read x; echo "got $x"'`), 'needs_input', 'Name?');
  // Typing also returns what a prompt hook prints afterwards.
  done(await server.send('me'), /got me$/m);
  done(await server.send(`/bin/sh -c 'echo typed; exit 3'`), /^typed(\n|$)/, 3);
  await startBusy(server, `/bin/sh -c 'echo started; exec sleep 60'`);
  inState(await server.press('Ctrl+C'), 'idle');
  done(await server.run('/bin/echo again'), 'again');
}

/** Runs each of `cases` as a subtest on one server. One that fails leaves a fresh shell for the next. */
export async function runCases(t, server, cases, shell) {
  for (const [title, body] of Object.entries(cases)) {
    await t.test(title, async (t) => {
      try {
        await body(server, shell, t);
      } catch (error) {
        t.diagnostic((await server.call('get_screen', { lines: 12 })).text);
        await server.call('session_manager', { action: 'close', session_id: 'default' });
        throw error;
      }
    });
  }
}

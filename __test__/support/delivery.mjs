// What the tests of delivery share: seeing where and how often a command ran, and checking a refusal.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { breakableLink } from './link.mjs';
import { isAlive, stateOf } from './processes.mjs';
import { needs } from './programs.mjs';
import { defer, startServer, tempDir, until } from './server.mjs';
import { OFFLINE, SETTLED_HOME, done, inState, refused } from './shells.mjs';
import { startSshd } from './sshd.mjs';

export const SSH = needs('ssh', 'sshd', 'ssh-keygen');

export const NOT_RUN = /The command was not run\./;
export const MAY_HAVE_RUN = /may have run/;
export const LOCAL = { local: true };
export const NOT_TYPED = /Nothing was typed\./;
export const SHELL_ENDED = /shell .*has ended/;
/** What ssh prints when it loses its connection, which depends on how it finds out. */
export const SSH_MESSAGE = /closed by remote host|Connection to \S+ closed|Connection reset|Broken pipe/;

/** Asserts that a reply is a refusal that matches every one of `patterns`. */
export function refusedWith(reply, ...patterns) {
  for (const pattern of patterns) refused(reply, pattern);
}

/** A `command` for any shell. `runs()` has an entry for each time it ran: that shell's $WHERE, or "local". */
export function tally(t) {
  const dir = tempDir(t, { log: '', note: 'echo "${WHERE:-local}" >> "${0%/*}/log"\n' });
  return {
    command: `/bin/sh ${dir}/note`,
    runs: () => fs.readFileSync(path.join(dir, 'log'), 'utf8').split('\n').slice(0, -1),
  };
}

/** Asserts that a refusal told the truth about a command for the far shell, which can no longer run it. */
export function assertTruthful(reply, runs) {
  assert.ok(reply.isError, reply.text);
  assert.notEqual(NOT_RUN.test(reply.text), MAY_HAVE_RUN.test(reply.text), `it must say one or the other:\n${reply.text}`);
  const allowed = MAY_HAVE_RUN.test(reply.text) && runs.length > 0 ? ['far'] : [];
  assert.deepEqual(runs, allowed, `it ran in [${runs}], and the reply was:\n${reply.text}`);
}

/** Asserts that the next command runs once, in the shell that `where` names. */
export async function assertRunsIn(t, server, where, options) {
  const next = tally(t);
  done(await server.run(next.command, options));
  assert.deepEqual(next.runs(), [where]);
}

/** A server whose sessions run `shell`, an entry from `forEachShell`, or else bash. */
export function startWithShell(t, shell, dotfiles) {
  const args = shell ? ['--shell', shell.path] : [];
  return startServer(t, { args, env: OFFLINE, dotfiles: { ...SETTLED_HOME, ...dotfiles } });
}

/** Waits for the prompt to be drawn, which may be a moment after the reply to a command. */
export function untilPrompt(server) {
  return until(async () => /[$#%>]$/.test((await server.json('takeScreenshot')).content), 'the prompt is drawn');
}

/** The process id of the shell that takes the next command. The shell is left at its prompt. */
export async function shellPid(server) {
  const { output } = done(await server.run(`/bin/sh -c 'echo $PPID'`), /^\d+$/);
  await untilPrompt(server);
  return Number(output);
}

export const untilGone = (pid) => until(() => !isAlive(pid), `process ${pid} ends`);

/** Stops a process, until the function that it gives is called or the test ends. */
export function suspend(t, pid) {
  const resume = () => isAlive(pid) && process.kill(pid, 'SIGCONT');
  defer(t, resume);
  stop(pid);
  return resume;
}

function stop(pid) {
  process.kill(pid, 'SIGSTOP');
  // Its other threads go on working until one has taken the signal.
  while (isAlive(pid) && !stateOf(pid).startsWith('T'));
}

/** An sshd behind a link that can be broken. `login` starts `shell` there, with WHERE=far. */
export async function farHost(t, { shell = 'bash', dotfiles } = {}) {
  const link = breakableLink(t);
  const home = tempDir(t, { ...SETTLED_HOME, ...dotfiles });
  const ssh = await startSshd(t, { HOME: home, WHERE: 'far', LANG: 'C.UTF-8', ...OFFLINE }, link);
  const login = `${ssh} ${shell}`;
  const isConnected = () => execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).includes(ssh);
  const disconnected = () => until(() => !isConnected(), 'ssh ends');
  return {
    link,
    login,
    disconnected,
    /** Cuts the link, and waits for ssh to end. */
    async drop() {
      link.cut();
      await disconnected();
    },
    /** Logs in and runs a command there. Gives the far shell's process id. */
    async enter(server) {
      inState(await server.run(login), 'needs_input');
      return shellPid(server);
    },
  };
}

/** Waits for the only session on `here`, a `machine`, to be idle. No client is told that it is. */
export function untilIdle(here) {
  return until(async () => (await here.ls())[0]?.state === 'idle', 'the session is idle');
}

/** Makes the calls that `start` gives while the server is stopped, so that it reads them all at once. */
export async function together(server, start) {
  stop(server.pid);
  const calls = start();
  await new Promise(setImmediate);
  process.kill(server.pid, 'SIGCONT');
  return Promise.all(calls);
}

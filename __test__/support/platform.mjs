// For the tests that run on every platform: its shells, and a server with only what the client passes.
import { test } from 'node:test';
import { getDefaultEnvironment } from '@modelcontextprotocol/sdk/client/stdio.js';
import { attempt, connect } from './install.mjs';
import { find, needs } from './programs.mjs';
import { bin, tempDir } from './server.mjs';
import { OFFLINE, SETTLED_HOME } from './shells.mjs';

export const isWindows = process.platform === 'win32';

/** The shells that the platform comes with, or that most of its users have. The first is our default. */
const NAMES = { win32: ['pwsh', 'powershell', 'cmd', 'bash'], darwin: ['bash', 'zsh'], linux: ['bash'] };
const FAMILIES = { pwsh: 'pwsh', powershell: 'pwsh', cmd: 'cmd' };

/** What this machine lacks: shells, and `fork`, without which bash can start no program. */
const without = (process.env.TERMINAL_MCP_TEST_WITHOUT ?? '').split(',');
export const canFork = !without.includes('fork');

/** Time for PowerShell to start on a loaded machine, in seconds. */
export const timeout = 90;

/** Declares a test for each shell. The body gets its `name`, `family` and `canFork`, and `say`, which picks its wording. */
export function forEachShell(title, body, families = ['sh', 'pwsh', 'cmd']) {
  for (const name of NAMES[process.platform]) {
    const family = FAMILIES[name] ?? 'sh';
    if (!families.includes(family)) continue;
    const options = without.includes(name) ? { skip: `needs ${name}` } : isWindows ? {} : needs(name);
    const shell = { name: isWindows ? name : find(name), family, canFork: family !== 'sh' || canFork, say: (wordings) => wordings[family] };
    test(`${name}: ${title}`, options, (t) => body(t, shell));
  }
}

/** The client's short list of variables. Windows has no variable that moves the home folder. */
export function bareEnv(t) {
  const own = isWindows ? {} : { HOME: tempDir(t, SETTLED_HOME), XDG_RUNTIME_DIR: tempDir(t), SHELL: '/bin/bash' };
  return { ...getDefaultEnvironment(), ...OFFLINE, ...own };
}

/** The terminal is wide, since a console may count our marks as text and wrap them. */
export async function start(t, { shell, args = [], env = bareEnv(t), cwd, rc = false } = {}) {
  const flags = ['--headless', ...(rc ? [] : ['--no-rc']), '--cols=400', `--timeout=${timeout}`, ...(shell ? ['--shell', shell.name] : [])];
  return { ...(await connect(t, { command: process.execPath, args: [bin, ...flags, ...args], env, cwd })), env };
}

/** Runs our command line. */
export const cli = (args, options) => attempt(process.execPath, [bin, ...args], options);

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

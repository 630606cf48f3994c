// A sandboxed server, as each kind of user. What a test reaches for is always its own.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { find, needs, root, suite } from './programs.mjs';
import { bin, defer, isolatedEnv, tempDir, tools } from './server.mjs';

export const linux = process.platform === 'linux';
export const onLinux = linux ? {} : { skip: 'Linux only' };

/** Test options for whatever needs a sandbox that is enforced. */
export const enforced = linux ? needs('bwrap') : process.platform === 'darwin' ? {} : { skip: 'no sandbox here' };

/** Where node and npm are. Under a version manager that is not a system folder. */
export const nodePrefix = path.dirname(path.dirname(process.execPath));

const NOBODY = 65534;
const self = { command: (...args) => [process.execPath, bin, ...args], own() {} };

/** The checkout may be closed to other users, so they get a copy of the package. */
function nobody() {
  const copy = fs.mkdtempSync(path.join(os.tmpdir(), 'tm-package-'));
  after(() => fs.rmSync(copy, { recursive: true }));
  for (const name of ['npm', 'package.json']) fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
  execFileSync('chmod', ['-R', 'a+rX', copy]);
  const become = [find('setpriv'), `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
  return {
    command: (...args) => [...become, process.execPath, path.join(copy, 'npm', 'bin.js'), ...args],
    own: (...paths) => execFileSync('chown', ['-hR', `${NOBODY}:${NOBODY}`, ...paths]),
  };
}

/** Calls `tests(user, test)` for the current user and, if that is root, for an ordinary one too. */
export function forEachUser(tests) {
  const isRoot = process.getuid?.() === 0;
  suite(isRoot ? 'as root' : 'as an ordinary user', enforced, (test) => tests(self, test));
  if (!isRoot || !linux) return;
  const options = needs('bwrap', 'setpriv');
  suite('as an ordinary user', options, (test) => tests(options.skip ? undefined : nobody(), test));
}

/**
 * Starts a server under `policy`, or under the default one. `prepare` runs first, on the folders.
 * `outside` is a folder that the user owns and the policy does not name.
 */
export async function startSandbox(t, { user = self, policy, files, dotfiles, prepare, env: more, args = [] } = {}) {
  const env = { ...isolatedEnv(t, dotfiles), ...more };
  const places = { cwd: tempDir(t, files), home: env.HOME, outside: tempDir(t, { note: 'outside' }), env };
  const policyFile = path.join(tempDir(t), 'policy.json');
  await prepare?.(places);
  if (policy) fs.writeFileSync(policyFile, JSON.stringify(typeof policy === 'function' ? policy(places) : policy));
  user.own(places.cwd, places.home, places.outside, env.TMPDIR, path.dirname(policyFile));

  const [command, ...rest] = user.command(...(policy ? ['--sandbox-config', policyFile] : ['--sandbox']), ...args);
  const transport = new StdioClientTransport({ command, args: rest, cwd: places.cwd, env, stderr: 'pipe' });
  let log = '';
  transport.stderr.on('data', (chunk) => (log += chunk));
  const client = new Client({ name: 'test', version: '0' });
  defer(t, () => client.close());
  await client.connect(transport).catch((cause) => Promise.reject(new Error(log, { cause })));

  const server = tools(client);
  const exec = (command, args) => server.call('execute_command', { command, timeout: 100, ...args });
  /** Those of `commands` that succeed, each run on its own in one sandbox. */
  const succeeding = async (...commands) => {
    const script = commands.map((command, index) => `(${command}) >/dev/null 2>&1 && echo ${index}`);
    const { output, text } = await exec([...script, 'echo end'].join('\n'));
    if (!output.trim().endsWith('end')) throw new Error(text);
    return (output.match(/^\d+$/gm) ?? []).map((index) => commands[index]);
  };
  return { ...server, ...places, exec, succeeding, policyFile, pid: transport.pid, log: () => log };
}

/** Runs git outside the sandbox, with no settings but these. */
export function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  const settings = ['user.name=test', 'user.email=test@example.com', 'safe.directory=*'].flatMap((s) => ['-c', s]);
  return execFileSync('git', [...settings, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' });
}

/** Has `server` listen for the length of the test, and gives its port if it has one. */
export async function listen(t, server, ...address) {
  await new Promise((resolve) => server.listen(...address, resolve));
  defer(t, () => (server.closeAllConnections?.(), server.close()));
  return server.address().port;
}

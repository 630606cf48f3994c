// Background hosts, and the commands that use them.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import { isAlive } from './processes.mjs';
import { bin, defer, hostPids, isolatedEnv, startServer, stopHosts, tempDir, until } from './server.mjs';

/** One user's machine with one project. Its hosts are ended with the test. */
export function project(t, { files, dotfiles, env = isolatedEnv(t, dotfiles) } = {}) {
  const cwd = tempDir(t, files);
  const runtime = path.join(env.XDG_RUNTIME_DIR, 'terminal-mcp');
  defer(t, () => stopHosts(env));
  /** Runs the command line in the folder `dir`. Without `input`, its stdin stays open and silent. */
  const cliWith = ({ dir = '.', input }, ...args) =>
    new Promise((resolve) => {
      const child = execFile(process.execPath, [bin, ...args], { cwd: path.resolve(cwd, dir), env }, (error, stdout, stderr) => {
        resolve({ code: error?.code ?? 0, stdout, stderr });
      });
      if (input !== undefined) child.stdin.on('error', () => {}).end(input);
    });
  const cli = (...args) => cliWith({}, ...args);
  const hosts = () => hostPids(env);
  const ls = async () => JSON.parse((await cli('ls', '--json')).stdout).sessions;
  return {
    cwd,
    env,
    runtime,
    cli,
    cliWith,
    untilState: (id, state) => until(async () => (await ls()).find((row) => row.session_id === id)?.state === state),
    /** Runs `events`, and gives the lines that it has printed so far. */
    events(...flags) {
      const child = spawn(process.execPath, [bin, 'events', ...flags], { cwd, env });
      defer(t, () => child.kill());
      const lines = [];
      readline.createInterface(child.stdout).on('line', (line) => lines.push(Object.values(JSON.parse(line)).join(' ')));
      return lines;
    },
    hosts,
    server: (args = [], options = {}) => startServer(t, { args, cwd, ...options, env: { ...env, ...options.env } }),
    ls,
    files: () => (fs.existsSync(runtime) ? fs.readdirSync(runtime) : []),
    /** Kills a process that the test started, and waits until it is gone. */
    async kill(pid) {
      process.kill(pid, 'SIGKILL');
      await until(() => !isAlive(pid));
    },
  };
}

/** Asserts the exit code, and that what was printed matches. */
export function gave({ code, stdout, stderr }, expected, pattern = /^/) {
  assert.equal(code, expected, stdout + stderr);
  assert.match(stdout + stderr, pattern);
}

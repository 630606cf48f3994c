// Background hosts, and the commands that use them.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { isAlive } from './processes.mjs';
import { bin, defer, hostPids, isolatedEnv, startServer, stopHosts, tempDir, until } from './server.mjs';

/** One user's machine with one project. Its hosts are ended with the test. */
export function project(t, { files, dotfiles, env = isolatedEnv(t, dotfiles) } = {}) {
  const cwd = tempDir(t, files);
  const runtime = path.join(env.XDG_RUNTIME_DIR, 'terminal-mcp');
  defer(t, () => stopHosts(env));
  const cli = (...args) =>
    new Promise((resolve) => {
      execFile(process.execPath, [bin, ...args], { cwd, env }, (error, stdout, stderr) => {
        resolve({ code: error?.code ?? 0, stdout, stderr });
      });
    });
  const hosts = () => hostPids(env);
  return {
    cwd,
    env,
    runtime,
    cli,
    hosts,
    server: (args = [], options = {}) => startServer(t, { args, cwd, ...options, env: { ...env, ...options.env } }),
    ls: async () => JSON.parse((await cli('ls', '--json')).stdout).sessions,
    files: () => (fs.existsSync(runtime) ? fs.readdirSync(runtime) : []),
    /** Kills a process that the test started, and waits until it is gone. */
    async kill(pid) {
      process.kill(pid, 'SIGKILL');
      await until(() => !isAlive(pid));
    },
  };
}

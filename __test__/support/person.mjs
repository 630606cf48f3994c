// A person at a terminal, played by a session of a server that has nothing to do with the test's own.
import { execFile } from 'node:child_process';
import { bin, isolatedEnv, startServer, tempDir, until } from './server.mjs';

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** terminal-mcp with `args`, as a line for a shell. */
export const commandLine = (...args) => [process.execPath, bin, ...args].map(quote).join(' ');

/** One user's machine: what their servers, terminals and commands have in common. */
export function machine(t, dotfiles = {}) {
  const env = isolatedEnv(t, { '.bashrc': "PS1='mine> '\n", ...dotfiles });
  const cwd = tempDir(t);
  const cli = (...args) =>
    new Promise((resolve) => {
      execFile(process.execPath, [bin, ...args], { env, cwd }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  return {
    env,
    cwd,
    cli,
    ls: async (...args) => JSON.parse((await cli('ls', '--json', ...args)).stdout).sessions,
    server: (...args) => startServer(t, { args, env, cwd }),
    terminal: (options) => terminal(t, { cwd, ...options, env: { ...env, ...options?.env } }),
  };
}

/** A window with a plain shell at the prompt `outer>`. */
async function terminal(t, { env, cwd, cols = 100, rows = 30 }) {
  const host = await startServer(t, { args: ['--headless', '--mask-secrets=false'] });
  const window = { session_id: 'window' };
  const call = (name, args) => host.call(name, { ...window, ...args });
  const command = "exec env -u HISTFILE PS1='outer> ' bash --norc --noprofile +o history";
  await call('session_manager', { action: 'create', command, env, cwd, cols, rows });

  const screen = async () => JSON.parse((await call('takeScreenshot')).text).content;
  const person = {
    call,
    screen,
    /** The process that plays the window. */
    pid: host.pid,
    // The window refuses input once if a program has ended since it last answered, which a keyboard does not.
    type: (text) => until(async () => !(await call('type', { text, timeout: 0 })).text.includes('Nothing was typed.')),
    enter: (line) => person.type(`${line}\r`),
    resize: (cols, rows) => call('session_manager', { action: 'resize', cols, rows }),
    /** Waits for the screen to match, and gives the match. */
    async sees(pattern) {
      let last;
      return until(async () => pattern.exec((last = await screen()))).catch(() => {
        throw new Error(`the screen never matched ${pattern}:\n${last}`);
      });
    },
    /** Runs `share` up to its prompt, and gives the session's id and the process's. */
    async share(...args) {
      await person.enter(`clear; ${commandLine('share', ...args)}`);
      const [, id, pid] = await person.sees(/(shared-(\d+)), until[^]*mine>$/);
      return { id, pid: Number(pid) };
    },
  };
  await person.sees(/outer>$/);
  return person;
}

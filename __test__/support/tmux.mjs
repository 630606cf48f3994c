// A real tmux server of the test's own, beside our server.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { find } from './programs.mjs';
import { defer, isolatedEnv, startServer, until } from './server.mjs';

/** A shell whose prompt is `> `. */
export const SHELL = "PS1='> ' exec bash --norc --noprofile";

/** Starts both, with one pane of 80 by 10, `tmux:%0`, at its prompt. */
export async function startWithTmux(t, { args, env: more } = {}) {
  const env = isolatedEnv(t);
  env.PATH = [path.dirname(find('tmux')), env.PATH].join(path.delimiter);
  const options = { cwd: env.HOME, env: { ...env, LC_ALL: 'C.UTF-8' }, encoding: 'utf8' };
  const tmux = (...words) => execFileSync('tmux', ['-f', '/dev/null', ...words], options).trimEnd();
  const shows = (pane, text) => until(() => tmux('capture-pane', '-p', '-t', pane).includes(text), `${pane} shows ${text}`);
  tmux('new-session', '-d', '-s', 'work', '-n', 'shell', '-x', '80', '-y', '10', SHELL);
  defer(t, () => tmux('kill-server'));
  await shows('%0', '>');

  const server = await startServer(t, { args, env: { ...env, ...more } });
  const panes = async () => (await server.json('list_sessions')).sessions.filter(({ kind }) => kind === 'tmux');
  return { ...server, tmux, shows, panes };
}

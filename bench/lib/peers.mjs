// The floor and the peers. The peers are installed on demand, outside the package's dependencies.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Lines, Mcp, root } from './client.mjs';

/** The PyPI server's program has our name, so it stays in an environment of its own. */
const venv = path.join(root, '.cache', 'peers');
const PACKAGES = ['tui-test==0.1.1', 'terminal-mcp==0.4.7', 'textual==8.2.8'];

export const PYTHON = path.join(venv, 'bin', 'python');
export const PYPI_SERVER = [path.join(venv, 'bin', 'terminal-mcp')];

export function installPeers() {
  if (!fs.existsSync(venv)) execFileSync('python3', ['-m', 'venv', venv], { stdio: 'inherit' });
  execFileSync(path.join(venv, 'bin', 'pip'), ['install', '--quiet', ...PACKAGES], { stdio: 'inherit' });
}

/** @param {'bare' | 'tui-test'} contender */
export function startWorker(contender) {
  return new Lines([PYTHON, path.join(root, 'bench', 'worker.py'), contender]);
}

/** The PyPI server with a shell open, driven the best way it allows: waiting on a pattern, never on time. */
export async function startPypi() {
  const server = await Mcp.start(PYPI_SERVER);
  const { session_id } = JSON.parse((await server.call('session_create', { command: 'bash --norc' })).text);
  /**
   * @param {string} tool
   * @param {object} args
   * @returns {Promise<string>}
   */
  const call = async (tool, args) => JSON.parse((await server.call(tool, { session_id, timeout: 300, ...args })).text).output;
  /** @type {(input: string, wait_for: string, more?: object) => Promise<string>} */
  const say = (input, wait_for, more) => call('session_interact', { input, wait_for, ...more });
  return {
    server,
    say,
    /** It has no exit codes, so the command prints its own. */
    run: (/** @type {string} */ command) => say(`${command}; echo "<$?>"`, '<\\d+>'),
  };
}

// The cases, and the programs that they need.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

/**
 * A real program, and what the first reply to it must be. The labels are a model's.
 * @typedef {object} Case
 * @property {string} name
 * @property {{ apt?: string[], pip?: string[], npm?: string[] }} needs
 * @property {string} setup For bash, run first in an empty folder.
 * @property {string} [enter] A command that brings up the shell that the case runs in.
 * @property {string} [cleanup] For bash, run last.
 * @property {boolean} [sudo] The user may run cp as `daemon`. Only root can set that up.
 * @property {string} command `$PORT` is a free port.
 * @property {string} state
 * @property {string} shows A pattern that the reply must match.
 * @property {number} [exit_code]
 * @property {boolean} [returns] It is `running`, and yet the call must not sit out its timeout.
 * @property {number} [timeout] In seconds.
 */

/** Packages whose latest release needs a newer Node than ours. */
const VERSIONS = { '@inquirer/prompts': 8, ink: 5, react: 18, vite: 6, vitest: 3, jest: 29, listr2: 8, typescript: 5 };

/** Where the packages go. It is outside the checkout, which an ordinary user may not be able to read. */
export const tools = path.join(process.env.TERMINAL_MCP_TEST_TOOLS ?? '/opt/terminal-mcp-tools', 'states');

export const PATH = [
  path.join(tools, 'python', 'bin'),
  path.join(tools, 'node_modules', '.bin'),
  path.dirname(process.execPath),
  '/usr/bin',
  '/bin',
].join(':');

/** @type {Case[]} */
export const cases = fs
  .readFileSync(new URL('cases.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

/**
 * Installs the Python and Node packages. Debian's are only checked for, since they go in the system.
 * @param {Case[]} chosen
 */
export function install(chosen) {
  const needed = (/** @type {keyof Case['needs']} */ kind) => [...new Set(chosen.flatMap((it) => it.needs[kind] ?? []))];
  const missing = needed('apt').filter((name) => spawnSync('dpkg', ['-s', name]).status !== 0);
  if (missing.length > 0) throw new Error(`First run: apt-get install ${missing.join(' ')}`);

  /** @type {(program: string, ...args: string[]) => void} */
  const run = (program, ...args) => void execFileSync(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  const python = path.join(tools, 'python');
  if (!fs.existsSync(python)) run('micromamba', 'create', '-qy', '-p', python, '-c', 'conda-forge', 'python=3.13', 'pip');
  run(path.join(python, 'bin', 'pip'), 'install', '--quiet', '--root-user-action=ignore', 'pip', ...needed('pip'));
  const packages = needed('npm').filter((name) => !fs.existsSync(path.join(tools, 'node_modules', name)));
  const versioned = packages.map((name) => `${name}@${VERSIONS[/** @type {keyof typeof VERSIONS} */ (name)] ?? 'latest'}`);
  if (packages.length > 0) run('npm', 'install', '--prefix', tools, '--loglevel=error', ...versioned);
}

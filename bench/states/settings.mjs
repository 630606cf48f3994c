// Where a case runs. Each has a server, a home and a folder of its own, and an ordinary user's rights.
import { execFile, execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { Mcp, root, scratch } from '../lib/client.mjs';
import { freePort } from '../lib/port.mjs';
import { PATH, tools } from './cases.mjs';

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const AS_USER = isRoot ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : [];
const WRAPPERS = ["script -qec 'bash --norc' /dev/null", `python3 -c 'import pty; pty.spawn(["bash", "--norc"])'`];

/** @typedef {'local' | 'wrapper' | 'ssh' | 'hidden'} Setting */

/** @param {string} text */
const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {string} dir */
const giveToUser = (dir) => isRoot && execFileSync('chown', ['-Rh', `${NOBODY}:${NOBODY}`, dir]);

/**
 * The start of a command line that has one more rule for sudo, which no other process sees.
 * @param {string} home
 */
function withSudo(home) {
  const rules = fs.mkdtempSync(path.join(home, 'sudoers-'));
  fs.writeFileSync(path.join(rules, 'case'), `#${NOBODY} ALL=(daemon) NOPASSWD: /usr/bin/cp\n`, { mode: 0o440 });
  return ['unshare', '-m', 'sh', '-c', 'mount --bind "$0" /etc/sudoers.d && exec "$@"', rules];
}

/** Copies the product to where any user can read it, and starts an sshd on loopback that lets in one throwaway key. */
export async function prepare() {
  fs.chmodSync(scratch, 0o755);
  const dir = fs.mkdtempSync(path.join(scratch, 'shared-'));
  const file = (/** @type {string} */ name) => path.join(dir, name);
  for (const name of ['npm', 'package.json']) fs.cpSync(path.join(root, name), file(name), { recursive: true });
  for (const key of ['host', 'user']) execFileSync('ssh-keygen', ['-qt', 'ed25519', '-N', '', '-f', file(key)]);
  const port = await freePort();
  fs.writeFileSync(file('known'), `[127.0.0.1]:${port} ${fs.readFileSync(file('host.pub'), 'utf8')}`);
  giveToUser(dir);

  if (isRoot) fs.mkdirSync('/run/sshd', { recursive: true });
  const options = (/** @type {object} */ values) => Object.entries(values).map(([name, value]) => `-o${name}=${value}`);
  const serverOptions = options({
    ListenAddress: `127.0.0.1:${port}`,
    HostKey: file('host'),
    AuthorizedKeysFile: file('user.pub'),
    AuthenticationMethods: 'publickey',
    StrictModes: 'no',
    PermitUserRC: 'no',
    PidFile: 'none',
    SetEnv: `HOME=${dir}`,
  });
  const sshd = spawn('/usr/sbin/sshd', ['-De', '-f/dev/null', ...serverOptions], { stdio: ['ignore', 'ignore', 'pipe'] });
  await new Promise((resolve, reject) => {
    let log = '';
    sshd.stderr.on('data', (chunk) => (log += chunk).includes('listening') && resolve(undefined));
    sshd.on('close', () => reject(new Error(`sshd did not start: ${log}`)));
  });
  const clientOptions = options({
    Port: port,
    User: os.userInfo().username,
    IdentityFile: file('user'),
    IdentityAgent: 'none',
    UserKnownHostsFile: file('known'),
    KexAlgorithms: 'curve25519-sha256',
    LogLevel: 'ERROR',
  });
  return { bin: file('npm/bin.js'), ssh: `ssh -tF/dev/null ${clientOptions.join(' ')} 127.0.0.1`, stop: () => sshd.kill() };
}

/**
 * Gets a server ready for a case. Gives it, and the command to send.
 * @param {Awaited<ReturnType<typeof prepare>>} shared
 * @param {Setting} setting
 * @param {import('./cases.mjs').Case} it
 * @param {boolean} records The server appends what detection goes by to the file `facts`.
 */
export async function enter({ bin, ssh }, setting, it, records) {
  const home = fs.mkdtempSync(path.join(scratch, 'case-'));
  const cwd = path.join(home, 'work');
  fs.mkdirSync(cwd);
  fs.symlinkSync(path.join(tools, 'node_modules'), path.join(home, 'node_modules'));
  const facts = path.join(home, 'facts');
  if (records) fs.writeFileSync(facts, '');
  giveToUser(home);
  const variables = { PATH, HOME: home, XDG_RUNTIME_DIR: home, PORT: await freePort(), LANG: 'C.UTF-8', SHELL: '/bin/bash' };
  const env = Object.entries({ ...variables, TERM: 'xterm-256color', PAGER: 'cat' }).map((pair) => pair.join('='));
  const asUser = [...(it.sudo ? withSudo(home) : []), ...AS_USER, 'env', '-iC', cwd, ...env];
  const script = (text = '') => promisify(execFile)(asUser[0], [...asUser.slice(1), 'bash', '-c', text]);
  await script(it.setup);
  const server = await Mcp.start([...asUser, `TERMINAL_MCP_FACTS=${facts}`, process.execPath, bin, '--no-rc', '--shell', 'bash', '--external', 'off']);

  const far = (/** @type {string[]} */ ...args) =>
    `${ssh} ${quote(`${isRoot ? `chown ${NOBODY} $(tty); ` : ''}exec ${[...asUser, ...args].map(quote).join(' ')}`)}`;
  if (setting === 'wrapper') await server.run(WRAPPERS[it.name.length % WRAPPERS.length]);
  // Python's gives its terminal no size.
  if (setting === 'wrapper') await server.run('stty rows 40 cols 120');
  if (setting === 'ssh') await server.run(far('bash', '--norc'));
  if (it.enter) await server.run(it.enter);
  await server.run('true');
  // With no shell at the far end to take our hooks, nothing is left but the screen.
  if (records) fs.truncateSync(facts);
  const command = setting === 'hidden' && !it.enter ? far('bash', '-c', it.command) : it.command;
  return { server, facts, command, cleanUp: () => it.cleanup && script(it.cleanup) };
}

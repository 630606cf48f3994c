// An sshd of the test's own, on loopback, that lets in one throwaway key.
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { freePort } from '../../bench/lib/port.mjs';
import { find } from './programs.mjs';
import { defer, tempDir } from './server.mjs';

/** Starts sshd with the settings in `file`, and gives its port. */
async function listen(t, file) {
  // As root, sshd wants the empty folder that its service would have made.
  if (process.getuid() === 0 && process.platform === 'linux') fs.mkdirSync('/run/sshd', { recursive: true });
  const port = await freePort();
  const args = ['-D', '-e', '-f', file, '-o', `ListenAddress=127.0.0.1:${port}`];
  const sshd = spawn(find('sshd'), args, { stdio: ['ignore', 'ignore', 'pipe'] });
  defer(t, () => sshd.kill());
  let log = '';
  await new Promise((resolve) => {
    sshd.stderr.on('data', (chunk) => (log += chunk).includes('listening') && resolve());
    sshd.on('close', resolve);
  });
  if (log.includes('listening')) return port;
  // Another test took the port first.
  if (log.includes('already in use')) return listen(t, file);
  throw new Error(`sshd did not start: ${log}`);
}

/**
 * Starts it for the length of the test, and gives the command that logs in. Sessions get `env`.
 * Given a `link`, the command connects through it.
 */
export async function startSshd(t, env, link) {
  const dir = tempDir(t);
  const file = (name) => path.join(dir, name);
  for (const key of ['host', 'user']) execFileSync(find('ssh-keygen'), ['-qt', 'ed25519', '-N', '', '-f', file(key)]);
  const settings = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const write = (name, lines) => fs.writeFileSync(file(name), `${lines.join('\n')}\n`);
  write('sshd', [
    `HostKey ${file('host')}`,
    `AuthorizedKeysFile ${file('user.pub')}`,
    `SetEnv ${settings.join(' ')}`,
    'AuthenticationMethods publickey',
    'StrictModes no',
    'PermitUserRC no',
    'PidFile none',
    'PrintMotd no',
    'PrintLastLog no',
  ]);
  const port = await listen(t, file('sshd'));
  const clientPort = link ? await link.listen(port) : port;
  write('known', [`[127.0.0.1]:${clientPort} ${fs.readFileSync(file('host.pub'), 'utf8')}`]);
  write('ssh', [
    'HostName 127.0.0.1',
    `Port ${clientPort}`,
    `IdentityFile ${file('user')}`,
    `UserKnownHostsFile ${file('known')}`,
    'IdentitiesOnly yes',
    'IdentityAgent none',
    'KexAlgorithms curve25519-sha256',
    // Below INFO, newer versions of ssh do not say that the connection has closed.
    `LogLevel ${link ? 'INFO' : 'ERROR'}`,
  ]);
  return `${find('ssh')} -F ${file('ssh')} -t test`;
}

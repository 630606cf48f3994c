// Supervising three real coding agents, which talk to a mock model in a network that has only loopback.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { PACKAGES, installed } from './agents/programs.mjs';
import { root } from './lib/client.mjs';

/** How many lines each agent is sent. */
const LINES = 100;

/** @returns {string[][]} Each row is a job, its result and whether that meets the goal. */
export function agents() {
  execFileSync('npm', ['install', '--silent', '--ignore-scripts', '--prefix', installed, ...PACKAGES], { stdio: 'inherit' });
  const namespaces = ['--map-root-user', '--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const supervise = [process.execPath, path.join(root, 'bench', 'agents', 'supervise.mjs'), String(LINES)];
  const output = execFileSync('unshare', [...namespaces, 'sh', '-c', 'ip link set lo up && "$@"', 'sh', ...supervise], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    encoding: 'utf8',
  });
  return output.trim().split('\n').map((line) => JSON.parse(line));
}

// What the guards cost by default, and when all of them are on.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { OURS, Mcp, root, scratch, startOurs } from './lib/client.mjs';
import { figure, interleave, median, time } from './lib/measure.mjs';
import { colouredLog } from './speed.mjs';

/** @typedef {import('./run.mjs').Row} Row */

const SECRETS = ['API_TOKEN=Zq8xV2mK9pLw4Rt7Yb3Nc6Hd', 'DB_PASSWORD=correct/horse+battery', 'SIGNING_KEY=0f3a9c7e5b1d8246'];

export function startGuarded() {
  const rules = path.join(root, '__test__', 'fixtures', 'rules-1.json');
  const flags = ['--rules', rules, '--drop-env', 'AWS_*', '--max-memory', '2G', '--max-processes', '200'];
  return Mcp.start(['env', ...SECRETS, ...OURS, ...flags, '--audit-log', path.join(scratch, 'audit')]);
}

/**
 * Measures `guarded` against a server with no guard.
 * @param {string} name
 * @param {Mcp} guarded
 * @param {{ ms: number, rate: number }} goal
 * @returns {Promise<Row[]>}
 */
async function costOf(name, guarded, goal) {
  const plain = await startOurs('--mask-secrets=false', '--builtin-rules=false');
  /** @type {(command: string, rounds: number, burst: number) => Promise<Record<string, number>>} */
  const compare = (command, rounds, burst) => {
    const on = (/** @type {Mcp} */ server) => async () => {
      const samples = [];
      while (samples.length < burst) samples.push(await time(async () => assert.equal((await server.run(command)).meta.exit_code, 0)));
      return median(samples);
    };
    return interleave(rounds, { ours: on(guarded), floor: on(plain) });
  };
  const { ours, floor } = await compare('echo hi', 15, 50);
  /** @type {Row[]} */
  const rows = [{ work: `${name}: \`echo hi\``, unit: 'ms', ours, floor, result: `${figure(ours - floor)} ms more`, met: ours - floor <= goal.ms }];
  for (const [flood, command] of [['`seq 1 2000000`', 'seq 1 2000000'], ['a 50 MB coloured log', `cat ${colouredLog(50e6)}`]]) {
    const { ours, floor } = await compare(command, 7, 1);
    rows.push({ work: `${name}: ${flood}`, unit: 'ms', ours, floor, result: `${figure((100 * floor) / ours)}% of the rate`, met: floor / ours >= goal.rate });
  }
  await Promise.all([guarded.close(), plain.close()]);
  return rows;
}

/** @returns {Promise<Row[]>} */
export async function guards() {
  const rows = [];
  for (const count of [10, 100]) {
    const secrets = Array.from({ length: count }, (_, at) => `SERVICE_${at}_TOKEN=${randomBytes(24).toString('base64url')}`);
    rows.push(...(await costOf(`the defaults, ${count} secrets`, await Mcp.start(['env', ...secrets, ...OURS]), { ms: 0.1, rate: 0.95 })));
  }
  rows.push(...(await costOf('all guards', await startGuarded(), { ms: 0.2, rate: 0.9 })));

const megabytes = fs.statSync(path.join(root, 'npm', `terminal-mcp.linux-${process.arch}-gnu.node`)).size / 1e6;
  return [...rows, { work: 'the addon', unit: 'MB', ours: megabytes, result: '', met: megabytes < 20 }];
}

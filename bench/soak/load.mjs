// Many sessions and many commands: every answer right, and nothing growing.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratch, withOurs } from '../lib/client.mjs';
import { figure, usage } from '../lib/measure.mjs';

/** What an allocator may keep for itself without it being a leak. */
const SLACK_MB = 24;
/** A session's history grows by about this much with each command, up to its limit of 1,000. */
const RECORD_MB = 300e-6;
/** A session reads /proc just after a reply, and the pool for blocking work shrinks only after 10 s. */
const SHRINK_TIMEOUT_MS = 30_000;

/** @param {number} pid */
const footprint = (pid) => ({ ...usage(pid), files: fs.readdirSync(scratch, { recursive: true }).length });

/**
 * Runs `round` ten times, and checks that nothing grew after the third.
 * @param {number} pid
 * @param {(round: number) => Promise<unknown>} round
 * @param {number} keptMegabytes What each round is meant to add.
 */
async function staysFlat(pid, round, keptMegabytes = 0) {
  for (let n = 0; n < 3; n++) await round(n);
  const before = footprint(pid);
  for (let n = 3; n < 10; n++) await round(n);
  const deadline = Date.now() + SHRINK_TIMEOUT_MS;
  let after = footprint(pid);
  const holdsMore = () => after.threads > before.threads || after.descriptors > before.descriptors || after.files > before.files;
  while (holdsMore() && Date.now() < deadline) {
    await sleep(100);
    after = footprint(pid);
  }
  const growth = `${figure(before.megabytes)} to ${figure(after.megabytes)} MB, ${before.threads} to ${after.threads} threads, ${before.descriptors} to ${after.descriptors} descriptors, ${before.files} to ${after.files} files`;
  assert.ok(after.megabytes < before.megabytes + SLACK_MB + 7 * keptMegabytes && !holdsMore(), growth);
  return growth;
}

/** @param {number} scale */
export function commands(scale) {
  const [sessions, each] = [256, Math.ceil((100_000 * scale) / 256 / 10)];
  return withOurs(async (server) => {
    /** @type {(session: number, round: number) => Promise<void>} */
    const work = async (session, round) => {
      for (let n = round * each; n < (round + 1) * each; n++) {
        const code = (session + n) % 256;
        const command = `code() { return $1; }; echo ${session} $((count++)); code ${code}`;
        const { output, meta, text } = await server.run(command, { session_id: `s${session}` });
        assert.deepEqual([output, meta.exit_code], [`${session} ${n}`, code], text);
      }
    };
    const inAll = (/** @type {number} */ round) => Promise.all(Array.from({ length: sessions }, (_, n) => work(n, round)));
    const growth = await staysFlat(server.pid, inAll, sessions * each * RECORD_MB);
    assert.match((await server.run('true', { session_id: 'one too many' })).text, /--max-sessions/);
    return `${sessions * each * 10} commands in ${sessions} sessions; ${growth}`;
  });
}

/** @param {number} scale */
export function churn(scale) {
  const [lanes, each] = [4, Math.ceil((5000 * scale) / 4 / 10)];
  return withOurs(async (server) => {
    /** @type {(lane: number, round: number) => Promise<void>} */
    const work = async (lane, round) => {
      for (let n = 0; n < each; n++) {
        const session_id = `${lane}-${round}-${n}`;
        assert.equal((await server.call('execute_command', { command: `echo ${session_id}` })).output, session_id);
        assert.equal((await server.run(`echo ${session_id}`, { session_id })).output, session_id);
        assert.equal((await server.call('session_manager', { action: 'close', session_id })).isError, false);
      }
    };
    const growth = await staysFlat(server.pid, (round) => Promise.all(Array.from({ length: lanes }, (_, n) => work(n, round))));
    return `${lanes * each * 10} opens and closes, and as many one-shot runs; ${growth}`;
  });
}

// What keeping a session in the background host costs, and what history holds.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Lines, OURS, env, scratch, withOurs } from './lib/client.mjs';
import { figure, interleave, median, time, usage, wakeUps } from './lib/measure.mjs';
import { startWorker } from './lib/peers.mjs';

/** @typedef {import('./run.mjs').Row} Row */

/** Long enough for V8's start-up timers and our pool's idle threads to have run out. */
const SETTLE_MS = 12_000;
const WATCH_MS = 5000;

/** @param {string[]} args */
const node = (...args) => time(() => once(spawn(process.execPath, args, { cwd: scratch, env }), 'close'));

/** @returns {Promise<Row[]>} */
export function kept() {
  return withOurs(async (server) => {
    const session = { session_id: 'kept', keep: true };
    const host = Number((await server.run('echo $PPID', session)).output);
    const idleNode = new Lines([process.execPath, '-e', 'setTimeout(() => {}, 3000)']);
    await sleep(1000);
    const [megabytes, nodeMegabytes] = [host, idleNode.pid].map((pid) => usage(pid).megabytes);
    await sleep(SETTLE_MS);
    const before = wakeUps(host);
    await sleep(WATCH_MS);
    const woken = [...wakeUps(host)].reduce((sum, [thread, count]) => sum + count - (before.get(thread) ?? 0), 0);

    const burst = (/** @type {object} */ args) => async () => {
      const samples = [];
      while (samples.length < 50) samples.push(await time(() => server.run('echo hi', args)));
      return median(samples);
    };
    const echo = await interleave(15, { ours: burst(session), floor: burst({}) });
    const run = await interleave(31, { ours: () => node(OURS[1], 'run', '-s', 'kept', 'echo hi'), floor: () => node('-e', '0') });
    const [bare, command] = [startWorker('bare'), 'seq 1 2000000'];
    const flood = await interleave(7, {
      ours: () => time(() => server.run(command, session)),
      eager: () => bare.request('run', { command }),
      patient: () => bare.request('run', { command, pause: 0.00001 }),
    });
    await bare.close();
    await server.call('session_manager', { action: 'close', session_id: 'kept' });

    const [extra, floor, over] = [echo.ours - echo.floor, Math.min(flood.eager, flood.patient), megabytes - nodeMegabytes];
    return [
      { work: 'kept `echo hi`', unit: 'ms', ours: echo.ours, result: `${figure(extra)} ms over one in process`, met: extra <= 1 },
      { work: 'kept `seq 1 2000000`', unit: 'ms', ours: flood.ours, floor, result: `${figure((100 * floor) / flood.ours)}% of the floor's rate`, met: floor / flood.ours >= 0.9 },
      { work: "`terminal-mcp run 'echo hi'`", unit: 'ms', ours: run.ours, floor: run.floor, result: `${figure(run.ours / run.floor)} x the floor`, met: run.ours <= 1.5 * run.floor },
      { work: 'idle host', unit: 'MB', ours: megabytes, floor: nodeMegabytes, result: `${figure(over)} MB over the floor, ${woken} wake-ups`, met: over <= 15 && woken === 0 },
    ];
  });
}

/**
 * The size of the deleted files that a process holds, which is where output is kept.
 * @param {number} pid
 */
function spilledMegabytes(pid) {
  const paths = fs.readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`);
  const deleted = paths.filter((file) => fs.readlinkSync(file).endsWith('(deleted)'));
  return deleted.reduce((sum, file) => sum + fs.statSync(file).size, 0) / 2 ** 20;
}

/** @returns {Promise<Row[]>} */
export function history() {
  return withOurs(async (server) => {
    /** @type {(work: string, before: number) => Row} */
    const grown = (work, before) => {
      const [ours, disk] = [usage(server.pid).megabytes - before, spilledMegabytes(server.pid)];
      return { work, unit: 'MB', ours, result: `${figure(disk)} MB on disk`, met: ours < 15 && disk <= 64 };
    };
    await server.run('true');
    const start = usage(server.pid).megabytes;
    for (let n = 0; n < 100_000; n++) await server.run(`echo command ${n}`);
    const rows = [grown('growth over 100,000 commands', start)];
    const { command_id } = (await server.run('echo before')).meta;
    await server.run(`yes ${'x'.repeat(999)} | head -c 1000000000`);
    await server.run('echo after');
    assert.equal((await server.call('read_output', { command_id })).output, 'before');
    return [...rows, grown('and then a 1 GB flood between two small ones', start)];
  });
}

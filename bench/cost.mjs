// What things cost in memory and wake-ups, and how that and time grow.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startGuarded } from './guards.mjs';
import { Lines, Mcp, withOurs } from './lib/client.mjs';
import { figure, interleave, time, usage, wakeUps } from './lib/measure.mjs';
import { PYPI_SERVER } from './lib/peers.mjs';
import { hereDocument } from './speed.mjs';

/** @typedef {import('./run.mjs').Row} Row */

/** Long enough for V8's start-up timers and our pool's idle threads to have run out. */
const SETTLE_MS = 12_000;
const WATCH_MS = 5000;

/**
 * @param {Mcp} server
 * @param {number} count
 * @param {string} command
 */
async function inSessions(server, count, command) {
  for (let n = 0; n < count; n++) await server.run(command, { session_id: `s${n}` });
}

/** @returns {Promise<Row[]>} */
export function memory() {
  return withOurs(async (server) => {
    const node = new Lines([process.execPath, '-e', 'setTimeout(() => {}, 3000)']);
    const peer = await Mcp.start(PYPI_SERVER);
    await server.request('tools/list', {});
    await sleep(1000);
    const [ours, floor, pypi] = [server, node, peer].map(({ pid }) => usage(pid).megabytes);
    await Promise.all([node.exited, peer.close()]);

    await inSessions(server, 100, 'echo hi');
    const idle = (usage(server.pid).megabytes - ours) / 100;
    await sleep(SETTLE_MS);
    const before = wakeUps(server.pid);
    await sleep(WATCH_MS);
    const woken = [...wakeUps(server.pid)].reduce((sum, [thread, count]) => sum + count - (before.get(thread) ?? 0), 0);
    await inSessions(server, 100, `seq -f '%0119g' 12000`);
    const full = (usage(server.pid).megabytes - ours) / 100;
    return [
      { work: 'idle server', unit: 'MB', ours, floor, pypi, result: `${figure(ours - floor)} MB over the floor`, met: ours - floor <= 12 },
      { work: `wake-ups in ${WATCH_MS / 1000} s, with 100 idle sessions`, unit: '', ours: woken, result: '', met: woken === 0 },
      { work: 'each idle session', unit: 'MB', ours: idle, result: '', met: idle <= 0.25 },
      { work: 'each session with full scrollback', unit: 'MB', ours: full, result: '', met: full < 5 },
    ];
  });
}

/** @returns {Promise<Row[]>} */
export async function growth() {
  /** @type {(work: string, measure: (scale: number) => Promise<number>) => Promise<Row>} */
  const compare = async (work, measure) => {
    const { one, ten } = await interleave(5, { one: () => measure(1), ten: () => measure(10) });
    return { work, unit: 'ms', ours: ten, result: `${figure(ten / one)} x the ${figure(one)} ms for a tenth`, met: ten / one <= 12 };
  };
  const open = (/** @type {number} */ scale) => withOurs((server) => time(() => inSessions(server, 25 * scale, 'true')));
  /** @param {number} scale */
  const history = (scale) =>
    withOurs(async (server) => {
      await server.run('true');
      return time(async () => {
        for (let n = 0; n < 1000 * scale; n++) await server.run(`echo command ${n}`);
        await server.call('session_manager', { action: 'history' });
        assert.match((await server.call('read_output', { search: '999$', all_commands: true })).text, /999/);
      });
    });
  const guarded = await startGuarded();
  const masking = await compare('masking a secret in each of 500,000 lines', (scale) =>
    time(async () => assert.match((await guarded.run(`seq -f "%g $API_TOKEN" ${50_000 * scale}`)).output, /<secret:API_TOKEN>$/)),
  );
  await guarded.close();
  return withOurs(async (server) => [
    masking,
    await compare('10,000 commands, then their history and a search', history),
    await compare('5,000,000 lines of output', (scale) => time(() => server.run(`seq ${500_000 * scale}`))),
    await compare('opening 250 sessions', open),
    await compare('a 10 MB command', (scale) => time(() => server.run(hereDocument(1e6 * scale)))),
  ]);
}

// Files and long commands through a real sshd on loopback.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { env, root, scratch, withOurs } from './lib/client.mjs';
import { figure, interleave, percentile, time, usage } from './lib/measure.mjs';

/** @typedef {import('./run.mjs').Row} Row */
/** @typedef {import('./lib/client.mjs').Mcp} Mcp */

const SIZE = 5e6;
const [SOURCE, COPY, DONE] = ['source', 'copy', 'done'].map((name) => path.join(scratch, name));
const sh = (/** @type {string} */ command) => promisify(execFile)('sh', ['-c', command], { env, cwd: scratch });

/**
 * Runs `work` on a server whose shell is behind ssh.
 * @template T
 * @param {number} roundTrip Milliseconds that the link adds.
 * @param {(server: Mcp, login: string, first: { ms: number, bytes: number }) => Promise<T>} work
 */
async function behindSsh(roundTrip, work) {
  /** @type {(() => unknown)[]} */
  const cleanups = [];
  let sent = 0;
  /** @param {number} port */
  async function listen(port) {
    const proxy = net.createServer((client) => {
      const server = net.connect(port, '127.0.0.1');
      client.on('data', (chunk) => (sent += chunk.length));
      for (const [from, to] of [[client, server], [server, client]]) {
        from.setNoDelay().on('error', () => {}).on('close', () => to.destroy());
        from.on('data', (chunk) => setTimeout(() => to.write(chunk), roundTrip / 2));
      }
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    return /** @type {net.AddressInfo} */ (proxy.address()).port;
  }
  const { startSshd } = await import(path.join(root, '__test__', 'support', 'sshd.mjs'));
  const login = await startSshd({ after: cleanups.push.bind(cleanups) }, { HOME: scratch }, roundTrip ? { listen } : undefined);
  try {
    return await withOurs(async (server) => {
      await server.run(`${login} bash --norc`);
      const before = sent;
      const ms = await time(async () => assert.equal((await server.run('echo ${SSH_CONNECTION%% *}')).output, '127.0.0.1'));
      return work(server, login, { ms, bytes: sent - before });
    });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

/**
 * Milliseconds that `work` took to make a true copy.
 * @param {() => Promise<unknown>} work
 */
async function checked(work) {
  fs.rmSync(COPY, { force: true });
  const took = await time(work);
  await sh(`cmp ${SOURCE} ${COPY}`);
  return took;
}

/**
 * @param {Mcp} server
 * @param {string} direction
 */
const ours = (server, direction) => () =>
  checked(async () => {
    const [local, remote] = direction === 'upload' ? [SOURCE, COPY] : [COPY, SOURCE];
    const reply = await server.call('copy_file', { direction, local, remote });
    assert.ok(!reply.isError, reply.text);
  });

/**
 * What people do: paste base64 into a pane that is logged in.
 * @param {string} login
 */
async function pasteInTmux(login) {
  const tmux = `tmux -S ${scratch}/tmux -f /dev/null`;
  async function untilDone() {
    while (!fs.existsSync(DONE)) await sleep(2);
    fs.rmSync(DONE);
  }
  await sh(`${tmux} new-session -d '${login} "touch ${DONE}; base64 -d >${COPY}; touch ${DONE}"'`);
  await untilDone();
  const took = await time(async () => {
    await sh(`base64 ${SOURCE} | ${tmux} load-buffer - && ${tmux} paste-buffer && ${tmux} send-keys C-d`);
    await untilDone();
  });
  await sh(`cmp ${SOURCE} ${COPY} && { ${tmux} kill-server || :; }`);
  return took;
}

/**
 * @param {Mcp} server
 * @param {string} login
 * @returns {Promise<Row[]>}
 */
async function onLoopback(server, login) {
  const plain = login.replace(' -t ', ' ');
  const times = await interleave(5, {
    upload: ours(server, 'upload'),
    download: ours(server, 'download'),
    uploadFloor: () => checked(() => sh(`${plain} 'cat >${COPY}' <${SOURCE}`)),
    downloadFloor: () => checked(() => sh(`${plain} cat ${SOURCE} >${COPY}`)),
    tmux: () => pasteInTmux(login),
  });
  return ['upload', 'download'].map((way) => ({
    work: `${way} 5 MB behind ssh`,
    unit: 'ms',
    ours: times[way],
    floor: times[`${way}Floor`],
    result: `tmux's paste takes ${figure(times.tmux)} ms`,
    met: times[way] <= times.tmux / 4,
  }));
}

/**
 * @param {Mcp} server
 * @returns {Promise<Row[]>}
 */
async function large(server) {
  /** @type {number[]} */
  let echoes = [];
  async function peakBothWays() {
    let [peak, isCopying] = [0, true];
    echoes = [];
    const copying = ours(server, 'upload')().then(ours(server, 'download')).finally(() => (isCopying = false));
    while (isCopying) {
      echoes.push(await time(() => server.run('echo hi', { session_id: 'other' })));
      peak = Math.max(peak, usage(server.pid).megabytes);
      await sleep(10);
    }
    await copying;
    return peak;
  }
  const small = await peakBothWays();
  fs.truncateSync(SOURCE, 1e9);
  const peak = await peakBothWays();
  const slowest = percentile(echoes, 0.99);
  return [
    { work: 'memory while 1 GB goes both ways', unit: 'MB', ours: peak, result: `${figure(small)} MB for 5 MB`, met: peak < small + 10 },
    { work: '`echo hi` meanwhile, 99th percentile', unit: 'ms', ours: slowest, result: '', met: slowest < 20 },
  ];
}

/** @returns {Promise<Row[]>} */
export function ssh() {
  const roundTrip = 200;
  return behindSsh(roundTrip, async (server, _, first) => {
    const { later } = await interleave(3, { later: () => time(() => server.run('echo hi')) });
    const result = `${figure(first.bytes / 1000)} KB up; a later one takes ${figure(later / roundTrip)}`;
    return [{ work: 'the first command behind ssh', unit: 'round trips', ours: first.ms / roundTrip, result, met: first.ms < 3.5 * roundTrip }];
  });
}

/** @returns {Promise<Row[]>} */
export async function copy() {
  fs.writeFileSync(SOURCE, randomBytes(SIZE));
  const rows = await behindSsh(0, onLoopback);
  const slow = await behindSsh(100, (server) => interleave(3, { upload: ours(server, 'upload'), download: ours(server, 'download') }));
  for (const [way, took] of Object.entries(slow)) {
    rows.push({ work: `${way} 5 MB, 100 ms round trip`, unit: 'ms', ours: took, result: '', met: took < 1500 });
  }
  const command = `wc -c <<'EOF'\n${`${'x '.repeat(49)}x\n`.repeat(1e4)}EOF`;
  const { took } = await behindSsh(200, (server) =>
    interleave(3, { took: () => time(async () => assert.equal((await server.run(command)).output, '1000000')) }),
  );
  rows.push({ work: 'a 1 MB here-document, 200 ms round trip', unit: 'ms', ours: took, result: '', met: took <= 1000 });
  rows.push(...(await behindSsh(0, large)));
  for (const file of [SOURCE, COPY]) fs.rmSync(file);
  return rows;
}

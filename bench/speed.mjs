// How long things take.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { Mcp, OURS, env, scratch, withOurs } from './lib/client.mjs';
import { figure, interleave, median, percentile, time } from './lib/measure.mjs';
import { PYPI_SERVER, startPypi, startWorker } from './lib/peers.mjs';

/** @typedef {import('./run.mjs').Row} Row */

/** @type {(program: string, ...args: string[]) => Promise<number>} */
const spawned = (program, ...args) => time(() => once(spawn(program, args, { env }), 'close'));

/** @param {string[]} command */
async function toInitialize(command) {
  const began = performance.now();
  const server = await Mcp.start(command);
  const took = performance.now() - began;
  await server.close();
  return took;
}

/** @returns {Promise<Row[]>} */
export async function start() {
  const { ours, floor, pypi } = await interleave(21, {
    ours: () => toInitialize(OURS),
    floor: () => spawned(process.execPath, '-e', '0'),
    pypi: () => toInitialize(PYPI_SERVER),
  });
  const result = `${figure(ours / floor)} x the floor`;
  return [{ work: 'spawn to `initialize`', unit: 'ms', ours, floor, pypi, result, met: ours <= 1.15 * floor }];
}

/** @returns {Promise<Row[]>} */
export function echo() {
  return withOurs(async (server) => {
    const [bare, tuiTest, peer] = [startWorker('bare'), startWorker('tui-test'), await startPypi()];
    const command = 'echo hi';
    // Each contender gets a burst, as an agent's calls do not alternate between four terminals.
    const burst = (/** @type {() => Promise<number>} */ one, count = 50) => async () => {
      const samples = [];
      while (samples.length < count) samples.push(await one());
      return median(samples);
    };
    const medians = await interleave(15, {
      ours: burst(() => time(async () => assert.equal((await server.run(command)).output, 'hi'))),
      floor: burst(() => bare.request('run', { command })),
      tuiTest: burst(() => tuiTest.request('run', { command }), 10),
      pypi: burst(() => time(() => peer.run(command)), 5),
    });
    await Promise.all([bare, tuiTest, peer.server].map((each) => each.close()));
    const { ours, floor } = medians;
    const met = ours - floor <= 0.5 && ours < Math.min(medians.tuiTest, medians.pypi);
    return [{ work: '`echo hi` with its exit code', unit: 'ms', ...medians, ours, result: `${figure(ours - floor)} ms over the floor`, met }];
  });
}

/** @returns {Promise<Row[]>} */
export function failure() {
  return withOurs(async (server) => {
    const exits = (/** @type {string} */ command, /** @type {number} */ code) => () =>
      time(async () => assert.equal((await server.run(command)).meta.exit_code, code));
    const rows = [];
    for (const [fails, passes] of [['false', 'true'], ['grep -q x /dev/null', 'grep -qc x /proc/self/maps']]) {
      const { ours, floor } = await interleave(300, { ours: exits(fails, 1), floor: exits(passes, 0) });
      rows.push({ work: `\`${fails}\`, which fails`, unit: 'ms', ours, floor, result: `${figure(ours / floor)} x one that passes`, met: ours <= 1.5 * floor });
    }
    return rows;
  });
}

/** @returns {Promise<Row[]>} */
export async function theme() {
  const file = path.join(scratch, '.bashrc');
  fs.writeFileSync(file, `PS1='$(sleep 0.06)$ '`);
  const server = await Mcp.start(OURS.filter((flag) => flag !== '--no-rc'));
  const echo = () => time(async () => assert.equal((await server.run('echo hi')).output, 'hi'));
  // The shell takes no command until it has drawn its prompt, which `getContent` waits for.
  const { ours, atOnce } = await interleave(31, { ours: () => server.call('getContent').then(echo), atOnce: echo });
  await server.close();
  fs.rmSync(file);
  return [{ work: '`echo hi` under a 60 ms prompt theme', unit: 'ms', ours, result: `${figure(atOnce)} ms straight after another`, met: ours <= 5 }];
}

/** @returns {Promise<Row[]>} */
export function execute() {
  return withOurs(async (server) => {
    const command = 'seq 1 20000000';
    const large = await interleave(7, {
      ours: () => time(async () => assert.equal((await server.call('execute_command', { command })).meta.exit_code, 0)),
      floor: () => spawned('bash', '-c', `${command} | cat >/dev/null`),
    });
    const { ours, floor } = await interleave(300, {
      ours: () => time(async () => assert.equal((await server.call('execute_command', { command: 'true' })).meta.exit_code, 0)),
      floor: () => spawned('bash', '-c', 'true'),
    });
    return [
      { work: '`execute_command` `true`', unit: 'ms', ours, floor, result: `${figure(ours / floor)} x the floor`, met: ours <= 1.2 * floor },
      { work: `\`execute_command\` \`${command}\``, unit: 'ms', ours: large.ours, floor: large.floor, result: `${figure(large.ours / large.floor)} x the floor`, met: large.ours <= 1.3 * large.floor },
    ];
  });
}

/** @returns {Promise<Row[]>} */
export function question() {
  // Each question holds the time at which it was printed.
  const askers = {
    '`read -p`': 'sleep 0.05; read -p "$EPOCHREALTIME? "',
    "Python's `input()`": `python3 -c 'import time; input(f"{time.time()}? ")'`,
    "Node's readline": `node -e 'const rl = require("readline").createInterface(process.stdin, process.stdout);
      rl.question((performance.timeOrigin + performance.now()) / 1000 + "? ", () => rl.close())'`,
  };
  return withOurs(async (server) => {
    const rows = [];
    for (const [name, command] of Object.entries(askers)) {
      const ask = async () => {
        const { output, meta } = await server.run(command);
        const took = performance.timeOrigin + performance.now() - parseFloat(output) * 1000;
        assert.equal(meta.state, 'needs_input');
        await server.call('send_input', { text: '' });
        return took;
      };
      const { ours } = await interleave(31, { ours: ask });
      rows.push({ work: `a question from ${name}, to the reply`, unit: 'ms', ours, result: '', met: ours < 15 });
    }
    return rows;
  });
}

/** @param {number} bytes */
export function colouredLog(bytes) {
  const levels = ['\x1b[32mINFO \x1b[0m', '\x1b[33mWARN \x1b[0m', '\x1b[1;31mERROR\x1b[0m'];
  const line = (/** @type {number} */ n) =>
    `\x1b[2m2030-01-01T00:00:${String(n % 60).padStart(2, '0')}Z\x1b[0m ${levels[n % 3]} \x1b[36mworker-${n % 8}\x1b[0m handled request ${n} in ${n % 97} ms\n`;
  const block = Array.from({ length: 1000 }, (_, n) => line(n)).join('');
  const file = path.join(scratch, `${bytes}.log`);
  fs.writeFileSync(file, block.repeat(Math.ceil(bytes / block.length)));
  return file;
}

/** @returns {Promise<Row[]>} */
export function flood() {
  const floods = [
    ['`seq 1 2000000`', 'seq 1 2000000', 'seq 1 20000'],
    ['`cat` of a 50 MB coloured log', `cat ${colouredLog(50e6)}`, `cat ${colouredLog(0.5e6)}`],
  ];
  return withOurs(async (server) => {
    const [bare, tuiTest] = [startWorker('bare'), startWorker('tui-test')];
    const rows = [];
    for (const [work, command, hundredth] of floods) {
      const medians = await interleave(7, {
        ours: () => time(async () => assert.equal((await server.run(command)).meta.exit_code, 0)),
        eager: () => bare.request('run', { command }),
        patient: () => bare.request('run', { command, pause: 0.00001 }),
        tuiTest: () => tuiTest.request('run', { command }),
      });
      // The whole flood would take it minutes.
      const peer = await startPypi();
      const pypi = `${figure(await time(() => peer.run(hundredth)))} ms for a hundredth`;
      await peer.server.close();
      const [ours, floor] = [medians.ours, Math.min(medians.eager, medians.patient)];
      const [result, met] = [`${figure((100 * floor) / ours)}% of the floor's rate`, floor / ours >= 0.95 && ours <= medians.tuiTest];
      rows.push({ work, unit: 'ms', ours, floor, tuiTest: medians.tuiTest, pypi, result, met });
    }
    await Promise.all([bare.close(), tuiTest.close()]);
    return rows;
  });
}

/** @returns {Promise<Row[]>} */
export function neighbour() {
  return withOurs(async (server) => {
    await server.run('yes', { session_id: 'noisy', timeout: 0.2 });
    const samples = [];
    while (samples.length < 2000) samples.push(await time(() => server.run('echo hi')));
    const ours = percentile(samples, 0.99);
    return [{ work: '`echo hi` beside `yes`, 99th percentile', unit: 'ms', ours, result: `median ${figure(median(samples))} ms`, met: ours < 20 }];
  });
}

/** @returns {Promise<Row[]>} */
export function crowd() {
  return withOurs(async (server) => {
    await server.run(`seq -f '%099g' 600000`, { session_id: 'large' });
    await server.run(`cat ${colouredLog(0.5e6)}`, { session_id: 'coloured' });
    await server.run('yes', { session_id: 'noisy', timeout: 0.2 });
    /** @type {number[]} */
    const samples = [];
    const busy = () => samples.length < 1000;
    const repeat = async (/** @type {string} */ tool, /** @type {object} */ args) => {
      while (busy()) assert.ok(!(await server.call(tool, args)).isError);
    };
    const others = [repeat('read_output', { session_id: 'large', search: String.raw`\d[a-z]` }), repeat('takeScreenshot', { session_id: 'coloured', format: 'png' })];
    while (busy()) samples.push(await time(() => server.run('echo hi')));
    await Promise.all(others);
    const ours = percentile(samples, 0.99);
    const work = '`echo hi` beside `yes`, a 60 MB search and a PNG screenshot, 99th percentile';
    return [{ work, unit: 'ms', ours, result: `median ${figure(median(samples))} ms`, met: ours < 20 }];
  });
}

/** @returns {Promise<Row[]>} */
export function searches() {
  return withOurs(async (server) => {
    // Text that is not ASCII keeps a pattern with word boundaries off the regex crate's fast engines.
    await server.run(`yes '${'é '.repeat(50)}' | head -n 20000`, { session_id: 'large' });
    await server.run('true');
    const search = () => server.call('read_output', { session_id: 'large', search: String.raw`\b[é ]{1,20}\b[^é \n]` });
    let searching = true;
    const searched = Promise.all([search(), search()]).finally(() => (searching = false));
    const samples = [];
    while (searching) samples.push(await time(() => server.run('echo hi')));
    for (const { isError, text } of await searched) assert.ok(!isError, text);
    const ours = percentile(samples, 0.99);
    return [{ work: '`echo hi` beside two searches, 99th percentile', unit: 'ms', ours, result: `median ${figure(median(samples))} ms`, met: ours < 20 }];
  });
}

/** @param {number} bytes */
export const hereDocument = (bytes) => `wc -c <<'EOF'\n${`\t${'x'.repeat(98)}\n`.repeat(bytes / 100)}EOF`;

/** @returns {Promise<Row[]>} */
export function largeCommand() {
  return withOurs(async (server) => {
    const command = hereDocument(1e6);
    const { ours } = await interleave(11, { ours: () => time(async () => assert.equal(Number((await server.run(command)).output), 1e6)) });
    return [{ work: 'a 1 MB here-document', unit: 'ms', ours, result: '', met: ours < 1000 }];
  });
}

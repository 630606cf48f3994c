// The library as a test tool, beside tui-test, on a real Ink and a real Textual program.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Lines, root, scratch } from './lib/client.mjs';
import { figure, interleave, median, time } from './lib/measure.mjs';
import { PYTHON } from './lib/peers.mjs';

/** @typedef {import('./run.mjs').Row} Row */
/** @typedef {import('terminal-mcp').Terminal} Terminal */

const RUNS = Number(process.env.RUNS ?? 500);
/** Keys come at a person's pace, so that neither program is holding back a frame to limit its rate. */
const KEYS = { count: 12, pause: 0.1 };

const installed = path.join(root, '.cache', 'tui');
const file = (/** @type {string} */ name) => path.join(root, 'bench', 'testing', name);
const PROGRAMS = { Ink: [process.execPath, file('ink.mjs'), installed], Textual: [PYTHON, file('menu.py')] };

function install() {
  execFileSync('npm', ['install', '--silent', '--ignore-scripts', '--prefix', installed, 'ink@5.2.1', 'react@18.3.1'], { stdio: 'inherit' });
}

/**
 * @template T
 * @param {string[]} program
 * @param {(term: Terminal) => Promise<T>} work
 */
async function using([command, ...args], work) {
  // Not at the top, since the addon is built after this file is loaded.
  const { Terminal } = await import('terminal-mcp');
  const term = await Terminal.open({ command, args, cols: 60, rows: 12, env: { CI: null } });
  try {
    await term.locator('Moves: 0.').waitFor();
    // Ink draws before it reads keys.
    await term.waitFor();
    return await work(term);
  } finally {
    await term.close();
  }
}

/** @type {(term: Terminal, text: string) => Promise<unknown>} */
const pressAndAssert = (term, text) => term.press('j').then(() => term.locator(text).waitFor());

/** The floor: until the program's first bytes come back. @type {typeof pressAndAssert} */
const pressAndHear = (term) => Promise.all([once(term, 'data'), term.press('j', { timeoutMs: 0 })]);

/** @param {Terminal} term */
async function keys(term, step = pressAndAssert) {
  // The first event repaints the screen, and must not be taken for a response.
  if (step === pressAndHear) term.on('data', () => {});
  const samples = [];
  for (let press = 1; press <= KEYS.count; press++) {
    await sleep(KEYS.pause * 1000);
    samples.push(await time(() => step(term, `Moves: ${press}.`)));
  }
  return samples;
}

/** @returns {Promise<Row[]>} */
export async function testing() {
  install();
  const { render } = await import('terminal-mcp');
  const peer = new Lines([PYTHON, file('peer.py')]);
  const gifs = ['ours.gif', 'peer.gif'].map((name) => path.join(scratch, name));
  /** @type {Row[]} */
  const rows = [];
  /** @type {(work: string, unit: string, figures: Record<string, number>, goal: number) => void} */
  const add = (work, unit, { ours, floor, tuiTest }, goal) =>
    void rows.push({ work, unit, ours, floor, tuiTest, result: `${figure(ours / tuiTest)} x tui-test`, met: ours <= goal * tuiTest });
  for (const [name, command] of Object.entries(PROGRAMS)) {
    const steps = await interleave(3, {
      ours: async () => median(await using(command, keys)),
      floor: async () => median(await using(command, (term) => keys(term, pressAndHear))),
      tuiTest: async () => median(await peer.request('keys', { command, ...KEYS })),
    });
    add(`A key and its effect, ${name}`, 'ms', steps, 0.5);
    const demos = await interleave(3, {
      ours: () =>
        using(command, async (term) => {
          const recording = await term.record({ outputDir: scratch });
          await keys(term);
          return await time(async () => render((await recording.stop()).path, gifs[0]));
        }),
      tuiTest: () => peer.request('demo', { command, gif: gifs[1], ...KEYS }),
    });
    add(`A demo as a GIF, ${name}`, 'ms', demos, 0.5);
    const [ours, tuiTest] = gifs.map((gif) => fs.readFileSync(gif));
    const pixels = [ours, tuiTest].map((gif) => `${gif.readUInt16LE(6)}x${gif.readUInt16LE(8)}`);
    add(`Its size, at ${pixels.join(' and ')}`, 'KB', { ours: ours.length / 1000, tuiTest: tuiTest.length / 1000 }, 1);
  }
  await peer.close();
  return rows;
}

/** @param {Terminal} term */
async function fiveTests(term) {
  await term.locator('Deploy to', { bold: true }).waitFor();

  await term.press('j');
  await term.locator('Staging', { underline: true }).waitFor();
  assert.equal(term.locator('Development', { underline: true }).count(), 0);

  await term.press('h');
  await term.locator('Press j').waitFor({ state: 'hidden' });
  assert.match(term.snapshot(), /Moves: 1\./);

  await term.resize(70, 12);
  await term.locator(/^┌─{68}┐$/).waitFor();

  await term.press('q');
  await term.waitFor({ quietMs: Infinity });
  assert.equal((await term.waitFor()).exitCode, 0);
}

/** The two programs take turns. `RUNS` sets how many runs there are. @returns {Promise<Row[]>} */
export async function flakes() {
  install();
  // Each ends by itself once this process has gone.
  const busy = [0, 1].map(() => spawn(process.execPath, ['-e', `while (process.ppid === ${process.pid});`], { stdio: 'ignore' }));
  let failures = 0;
  for (let run = 0; run < RUNS; run++) {
    await using(Object.values(PROGRAMS)[run % 2], fiveTests).catch((error) => console.error(`Failure ${++failures}:`, error));
  }
  busy.forEach((loop) => loop.kill());
  return [{ work: `${RUNS} runs of five tests beside two busy loops`, unit: 'failures', ours: failures, result: '', met: failures === 0 }];
}

// `npm run bench [PART...]`: the release build, through MCP stdio, beside the floor and the peers. Linux only.
import { execFileSync } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';
import { copy, ssh } from './copy.mjs';
import { agents } from './agents.mjs';
import { growth, memory } from './cost.mjs';
import { guards } from './guards.mjs';
import { interfaces } from './interfaces.mjs';
import { jobs } from './jobs.mjs';
import { history, kept } from './kept.mjs';
import { root } from './lib/client.mjs';
import { figure } from './lib/measure.mjs';
import { installPeers } from './lib/peers.mjs';
import { rules } from './rules.mjs';
import { crowd, echo, execute, failure, flood, largeCommand, neighbour, question, searches, start, theme } from './speed.mjs';
import { states } from './states.mjs';
import { flakes, testing } from './testing.mjs';
import { workflows } from './workflows.mjs';

/**
 * @typedef {object} Row
 * @property {string} work
 * @property {string} unit
 * @property {number} ours
 * @property {number} [floor]
 * @property {number} [tuiTest]
 * @property {number | string} [pypi]
 * @property {string} result
 * @property {boolean} met Whether it meets its goal in docs/performance.md.
 */

const PARTS = { start, echo, failure, theme, execute, ssh, question, flood, neighbour, crowd, searches, largeCommand, copy, memory, growth, guards, rules, kept, history, testing, flakes };

const build = () => execFileSync(process.execPath, [path.join(root, 'scripts', 'build.js')], { stdio: 'inherit' });

// It takes minutes and has arguments of its own, so it runs alone.
if (process.argv[2] === 'states') {
  build();
  await states(process.argv.slice(3));
  process.exit();
}

const names = [...Object.keys(PARTS), 'interfaces', 'jobs', 'agents'];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : names;
const unknown = chosen.find((name) => !names.includes(name));
if (unknown) {
  console.error(`There is no part ${unknown}. The parts are: ${names.join(', ')}, and states by itself.`);
  process.exit(2);
}

build();
installPeers();

/** @param {string[]} cells */
const print = (cells) => console.log(`| ${cells.join(' | ')} |`);
/** @param {string[]} titles */
function heading(titles) {
  console.log();
  [titles, titles.map(() => '---')].forEach(print);
}

console.log(`${os.availableParallelism()} x ${os.cpus()[0].model}, ${os.type()} ${os.release()}, Node ${process.version}`);
heading(['work', 'terminal-mcp', 'floor', 'tui-test', 'PyPI terminal-mcp', 'result', 'goal']);
for (const [, part] of Object.entries(PARTS).filter(([name]) => chosen.includes(name))) {
  for (const { work, unit, ours, floor, tuiTest, pypi, result, met } of await part()) {
    const figures = [ours, floor, tuiTest, pypi].map((it) => (typeof it === 'number' ? `${figure(it)} ${unit}`.trim() : (it ?? '')));
    print([work, ...figures, result, met ? 'met' : 'MISSED']);
  }
}
if (chosen.includes('interfaces')) {
  const [titles, ...rows] = await interfaces();
  heading(titles);
  rows.forEach(print);
}
if (chosen.includes('jobs')) {
  heading(['job', 'terminal-mcp', 'PyPI terminal-mcp']);
  (await jobs()).forEach(print);
  heading(['job', 'result', 'goal']);
  for await (const cells of workflows()) print(cells);
}
if (chosen.includes('jobs') || chosen.includes('agents')) {
  heading(['job', 'result', 'goal']);
  agents().forEach(print);
}

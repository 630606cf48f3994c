// `node bench/states/record.mjs [CASE...]`: records what detection goes by in each case, for its unit tests.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { root, scratch } from '../lib/client.mjs';
import { cases, install, tools } from './cases.mjs';
import { score } from './score.mjs';

/**
 * The fields of `after` that differ from `before`, at any depth. The keys of a Rust enum's variants
 * are capitalized, and a variant replaces the one before it whole.
 * @param {any} before
 * @param {any} after
 * @returns {unknown}
 */
function changes(before, after) {
  const isStruct = (/** @type {any} */ it) => it?.constructor === Object && /^[a-z]/.test(Object.keys(it)[0]);
  if (!isStruct(before) || !isStruct(after)) return after;
  const changed = Object.keys(after).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  return Object.fromEntries(changed.map((key) => [key, changes(before[key], after[key])]));
}

/**
 * The samples of one command, each as `[microseconds, its changes from the last]`.
 * @param {string} file
 */
function samples(file) {
  const ours = { [scratch]: '/tmp/x', [tools]: '/tools', [path.dirname(process.execPath)]: '/bin', [os.hostname()]: 'host' };
  let text = fs.readFileSync(file, 'utf8');
  for (const [name, plain] of Object.entries(ours)) text = text.replace(new RegExp(`(?<![a-z])${name}(?![a-z])`, 'g'), plain);
  const micros = (/** @type {{ secs: number, nanos: number }} */ time) => time.secs * 1e6 + Math.round(time.nanos / 1000);
  const all = text.split('\n').slice(0, -1).map((line) => JSON.parse(line));
  const running = all.filter((facts) => facts.shell.phase?.Running);
  for (const facts of running) {
    facts.times = Object.fromEntries(Object.entries(facts.times).map(([name, time]) => [name, micros(time)]));
    facts.resting = {};
    // Only a shell's arguments are looked at, and ssh's are long.
    if (facts.kernel.probe.front?.name === 'ssh') facts.kernel.probe.front.args = [];
  }
  return running.map(({ times: { now, ...times }, ...facts }) => ({ now, facts: { ...facts, times } }))
    .map(({ now, facts }, index, list) => [now, changes(list[index - 1]?.facts, facts)]);
}

const names = process.argv.slice(2);
const chosen = cases.filter((it) => names.length === 0 || names.includes(it.name));
install(chosen);
for (const setting of /** @type {const} */ (['local', 'ssh'])) {
  const file = path.join(root, '__test__', 'fixtures', 'states', `${setting}.jsonl`);
  const lines = fs.existsSync(file) ? fs.readFileSync(file, 'utf8').trim().split('\n') : [];
  const recorded = new Map(lines.map((line) => [JSON.parse(line).name, line]));
  const results = await score(chosen, setting, os.availableParallelism(), ({ name }, facts) => {
    recorded.set(name, JSON.stringify({ name, samples: samples(facts) }));
  });
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, cases.map((it) => `${recorded.get(it.name)}\n`).join(''));
  console.log(`${setting}: wrong in ${results.filter((it) => !it.right).map((it) => it.name).join(', ') || 'none'}`);
}

// `npm run soak [-- --short] [NAME...]`: load and abuse, with every answer checked. Linux only.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { root } from './lib/client.mjs';
import { figure } from './lib/measure.mjs';
import * as faults from './soak/faults.mjs';
import * as floods from './soak/floods.mjs';
import * as limits from './soak/limits.mjs';
import * as load from './soak/load.mjs';

const { values, positionals } = parseArgs({ options: { short: { type: 'boolean' } }, allowPositionals: true });
execFileSync(process.execPath, [path.join(root, 'scripts', 'build.js')], { stdio: 'inherit' });

/** @type {Record<string, (scale: number) => Promise<string>>} Each gives what it measured, or throws. */
const trials = { ...load, ...floods, ...faults, ...limits };
const count = { passed: 0, failed: 0 };
for (const name of positionals.length > 0 ? positionals : Object.keys(trials)) {
  const began = performance.now();
  try {
    if (!(name in trials)) throw new Error(`The trials are: ${Object.keys(trials).join(', ')}.`);
    const measured = await trials[name](values.short ? 0.05 : 1);
    console.log(`ok      ${name} (${figure((performance.now() - began) / 1000)} s): ${measured}`);
    count.passed += 1;
  } catch (error) {
    console.log(`FAILED  ${name}:`, error);
    count.failed += 1;
  }
}
console.log(`soak: ${count.passed} passed, ${count.failed} failed`);
process.exitCode = Math.sign(count.failed);

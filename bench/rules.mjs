// What the built-in rules cost.
import assert from 'node:assert/strict';
import { OURS, Mcp } from './lib/client.mjs';
import { figure, interleave, median, time } from './lib/measure.mjs';

/** @type {Record<string, (server: Mcp) => Promise<{ output: string }>>} */
const WORK = {
  '`echo hi`': (server) => server.run('echo hi'),
  'a command that they must parse': (server) => server.run('true || rm -f absent; echo hi'),
  'a typed line': (server) => server.call('send_input', { text: 'echo hi' }),
};

/**
 * The floor is the same server with them off.
 * @returns {Promise<import('./run.mjs').Row[]>}
 */
export async function rules() {
  const [on, off] = [await Mcp.start(OURS), await Mcp.start([...OURS, '--builtin-rules=false'])];
  const rows = [];
  for (const [name, work] of Object.entries(WORK)) {
    const burst = (/** @type {Mcp} */ server) => async () => {
      const samples = [];
      while (samples.length < 30) samples.push(await time(async () => assert.match((await work(server)).output, /hi/)));
      return median(samples);
    };
    const { ours, floor } = await interleave(15, { ours: burst(on), floor: burst(off) });
    const met = ours - floor <= (name === '`echo hi`' ? 0.1 : 1);
    rows.push({ work: `built-in rules: ${name}`, unit: 'ms', ours, floor, result: `${figure(ours - floor)} ms more`, met });
  }
  await Promise.all([on.close(), off.close()]);
  return rows;
}

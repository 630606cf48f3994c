// Runs cases, and says which got the right first reply.
import { enter, prepare } from './settings.mjs';

/** @typedef {import('./cases.mjs').Case} Case */
/** @typedef {import('./settings.mjs').Setting | 'baseline'} Column */
/** @typedef {{ name: string, right: boolean, certain: boolean, asks: boolean, ms: number, text: string }} Result */

/** Seconds to watch work for, and to wait for anything else. */
const WATCH = 4;
const WAIT = 15;
/** How long the baseline waits for output to stop. */
const QUIET = 0.5;

/** @type {[RegExp, string][]} */
const PROMPTS = [
  [/^bash-\S+[$#]$/, 'idle'],
  [/pass(word|phrase).*[:?]$/i, 'needs_password'],
  [/[?:>$#]$|[[(]y(es)?\/no?[\])]|press .*(key|enter)|--More--|\(END\)|^\(\w+\)$/i, 'needs_input'],
];

/**
 * What other tools do: wait for quiet, and match the last line against patterns. To keep a slow start
 * from counting against it, it is first told what text to wait for.
 * @param {import('../lib/client.mjs').Mcp} server
 * @param {Case} it
 * @param {number} timeout
 */
async function baseline(server, it, timeout) {
  await server.run(it.command, { timeout: 0.05 });
  if (it.shows) await server.call('wait_for', { regex: it.shows, timeout });
  const { meta } = await server.call('wait_for', { quiet: QUIET, timeout });
  const { output } = await server.call('get_screen');
  const last = output.trimEnd().split('\n').at(-1) ?? '';
  const state = (meta.matched && PROMPTS.find(([pattern]) => pattern.test(last))?.[1]) || 'running';
  return { text: output, right: state === it.state, certain: false };
}

/**
 * @param {import('../lib/client.mjs').Mcp} server
 * @param {Case} it
 * @param {string} command
 * @param {number} timeout
 */
async function ours(server, it, command, timeout) {
  const { text, meta } = await server.run(command, { timeout });
  const inTime = !meta.timed_out || (it.state === 'running' && !it.returns);
  const hasCode = it.exit_code === undefined || meta.exit_code === it.exit_code;
  const right = meta.state === it.state && new RegExp(it.shows, 'm').test(text) && inTime && hasCode;
  return { text, right, certain: meta.certain !== false };
}

/**
 * @param {Case[]} cases
 * @param {Column} column
 * @param {number} atOnce
 * @param {(it: Case, factsFile: string) => void} [record] Is called just after each reply.
 * @returns {Promise<Result[]>}
 */
export async function score(cases, column, atOnce, record) {
  const shared = await prepare();
  /** @type {Result[]} */
  const results = [];
  const queue = cases.filter((it) => !it.sudo || process.getuid?.() === 0).values();
  async function work() {
    for (const it of queue) {
      const { server, command, facts, cleanUp } = await enter(shared, column === 'baseline' ? 'local' : column, it, Boolean(record));
      const timeout = it.timeout ?? (it.state === 'running' && !it.returns ? WATCH : WAIT);
      const began = performance.now();
      const result = await (column === 'baseline' ? baseline(server, it, timeout) : ours(server, it, command, timeout));
      record?.(it, facts);
      results.push({ ...result, name: it.name, asks: it.state.startsWith('needs'), ms: performance.now() - began });
      // What runs behind ssh is sshd's child, so closing the server would not end it.
      await server.call('sendKey', { key: 'Ctrl+C', timeout: 0.2 });
      await server.close();
      await cleanUp();
    }
  }
  try {
    await Promise.all(Array.from({ length: atOnce }, work));
  } finally {
    shared.stop();
  }
  return results;
}

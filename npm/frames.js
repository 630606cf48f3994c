// Waiting until something is true of a screen that the program has finished drawing.
'use strict';
const check = require('./check.js');
const { call } = require('./native.js');

const OPTIONS = { timeoutMs: check.millis, signal: check.signal };
const TIMEOUT_MS = 30_000;
/** A wait that is older than this when its terminal is closed has probably outlasted its test. */
const OVERDUE_MS = 1000;

/** Test runners' fake timers replace `performance.now()` and `Date`, but not this. */
const now = () => process.uptime() * 1000;

/**
 * For each terminal, its waits that are under way.
 * @type {WeakMap<object, Set<{ goal: Goal, began: number }>>}
 */
const waits = new WeakMap();

/**
 * @typedef {object} Goal
 * @property {(view: any) => boolean} holds
 * @property {boolean} [needsPause] A half-drawn screen could make it hold, as it does when something is to be gone.
 * @property {string} wanted Completes "waiting for".
 * @property {(view: any) => string} [explain]
 */

/**
 * An error that shows the screen.
 * @param {string} code
 * @param {string} why
 * @param {any} view
 */
function failure(code, why, view) {
  return Object.assign(new Error(`${why}The screen shows:\n${view.screen().content}`), { code });
}

/**
 * Resolves with the settled screen on which the goal holds.
 * @param {any} native
 * @param {Goal} goal
 * @param {import('../index.js').FrameOptions} options Already checked.
 * @param {number} [began]
 */
async function settled(native, goal, options, began = now()) {
  const [all, wait] = [waits.get(native) ?? new Set(), { goal, began }];
  waits.set(native, all.add(wait));
  try {
    return await follow(native, goal, options, began);
  } finally {
    all.delete(wait);
  }
}

/**
 * A runner that gives up on a test drops the error of its wait, so that is told when the terminal is closed.
 * @param {any} native
 */
function warnOfOverdue(native) {
  for (const { goal, began } of waits.get(native) ?? []) {
    const waited = Math.round(now() - began);
    if (waited < OVERDUE_MS) continue;
    const view = native.view(true);
    const why = `The terminal was closed after ${waited} ms of waiting for ${goal.wanted}. ${goal.explain?.(view) ?? ''}`;
    process.emitWarning(failure('ENDED', why, view).message, 'UnfinishedWaitWarning');
  }
}

/** @type {(native: any, goal: Goal, options: import('../index.js').FrameOptions, began: number) => Promise<any>} */
async function follow(native, { holds, needsPause = false, wanted, explain }, { timeoutMs = TIMEOUT_MS, signal }, began) {
  let view, seen, trueSince;
  for (;;) {
    const left = Math.max(0, began + timeoutMs - now());
    /** @type {object} */
    const request = { method: { frame: { seen, heldMs: trueSince === undefined ? null : now() - trueSince, needsPause } }, timeoutMs: left };
    const { revision, has_settled: hasSettled, is_over: isOver } = await call(signal, (abort) => native.call(request, abort));
    if (hasSettled) return view;
    if (view && (isOver || left === 0)) {
      const why = isOver ? 'The command has ended, so it is no use' : `Timed out after ${timeoutMs} ms`;
      const more = trueSince === undefined ? (explain?.(view) ?? '') : 'It holds, but the program is still drawing. ';
      throw failure(isOver ? 'ENDED' : 'TIMEOUT', `${why} waiting for ${wanted}. ${more}`, view);
    }
    [seen, view] = [revision, native.view(true)];
    trueSince = holds(view) ? (trueSince ?? now()) : undefined;
  }
}

module.exports = { OPTIONS, TIMEOUT_MS, failure, now, settled, warnOfOverdue };

// Waiting until something is true of a screen that the program has finished drawing.
'use strict';
const check = require('./check.js');
const { call } = require('./native.js');

const OPTIONS = { timeoutMs: check.millis, signal: check.signal };
const TIMEOUT_MS = 30_000;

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
async function settled(native, { holds, needsPause = false, wanted, explain }, { timeoutMs = TIMEOUT_MS, signal }, began = performance.now()) {
  let view, seen, trueSince;
  for (;;) {
    const now = performance.now();
    const left = Math.max(0, began + timeoutMs - now);
    /** @type {unknown[]} */
    const request = [seen ?? null, trueSince === undefined ? null : now - trueSince, needsPause, left];
    const { revision, has_settled: hasSettled, is_over: isOver } = await call(signal, (abort) => native.frame(request, abort));
    if (hasSettled) return view;
    if (view && (isOver || left === 0)) {
      const why = isOver ? 'The command has ended, so it is no use' : `Timed out after ${timeoutMs} ms`;
      const more = trueSince === undefined ? (explain?.(view) ?? '') : 'It holds, but the program is still drawing. ';
      throw failure(isOver ? 'ENDED' : 'TIMEOUT', `${why} waiting for ${wanted}. ${more}`, view);
    }
    [seen, view] = [revision, native.view()];
    trueSince = holds(view) ? (trueSince ?? performance.now()) : undefined;
  }
}

module.exports = { OPTIONS, TIMEOUT_MS, failure, settled };

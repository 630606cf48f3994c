// Calling the addon: who owns what it starts, AbortSignals, and errors that point at the caller.
'use strict';
const { isMainThread } = require('node:worker_threads');
const addon = require('./addon.js');

/** @type {{ end(): void } | undefined} */
let ours;

/** The owner of all that this thread starts. Merely loading the library leaves the process alone. */
function scope() {
  if (!ours) {
    ours = new addon.Scope(process.execPath, require('node:path').join(__dirname, 'bin.js'));
    process.once('exit', () => ours?.end());
  }
  return ours;
}

/**
 * Starts a native call at once, which is what keeps calls in order, and ties it to `signal`.
 * @param {AbortSignal | undefined} signal
 * @param {(abort: unknown) => Promise<any>} start
 */
async function call(signal, start) {
  if (signal?.aborted) throw aborted(signal);
  const abort = signal && new addon.Abort();
  const onAbort = () => abort.abort();
  signal?.addEventListener('abort', onAbort);
  try {
    return await start(abort);
  } catch (caught) {
    const error = /** @type {NodeJS.ErrnoException} */ (caught);
    if (signal?.aborted && error.code === 'ABORTED') throw aborted(signal);
    // Jest runs this file with an `Error` of its own, which the addon does not know.
    if (!(caught instanceof Error)) Object.setPrototypeOf(error, Error.prototype);
    // It was made with no JavaScript on the stack. From here, V8 can see who awaits it.
    Error.captureStackTrace(error, call);
    throw error;
  } finally {
    signal?.removeEventListener('abort', onAbort);
  }
}

/** @param {AbortSignal} signal */
function aborted(signal) {
  const error = new Error('The call was aborted.', { cause: signal.reason });
  return Object.assign(error, { name: 'AbortError', code: 'ABORTED' });
}

/** What relative paths start from. If it was deleted, the addon says so of any path that needs it. */
function here() {
  try {
    return process.cwd();
  } catch {
    return process.env.PWD ?? '.';
  }
}

/** In a worker, and in a context of its own such as Jest's, `process.env` is only a copy. */
const hasOwnEnv = !isMainThread || !(addon instanceof Object);

/** What a program that this thread starts inherits. */
const origin = () => ({ here: here(), ...(hasOwnEnv && { variables: { ...process.env } }) });

/** @type {Set<string>} */
const warned = new Set();

/**
 * Says, once each, where a sandbox does less than its policy.
 * @param {string[]} warnings
 */
function warn(warnings) {
  for (const warning of warnings.filter((each) => !warned.has(each))) {
    warned.add(warning);
    process.emitWarning(warning, 'SandboxWarning');
  }
}

/** Before Node 20.5 there is no such symbol, and compilers fall back on this one. */
const ASYNC_DISPOSE = /** @type {typeof Symbol.asyncDispose} */ (
  Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')
);

module.exports = { ASYNC_DISPOSE, addon, call, here, origin, scope, warn };

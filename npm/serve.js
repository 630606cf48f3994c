// serve(): the MCP server inside this process. The addon resolves options as it does flags, so the
// two cannot differ in a default.
'use strict';
const { asker } = require('./ask.js');
const check = require('./check.js');
const { ASYNC_DISPOSE, addon, call, scope } = require('./native.js');

/** @type {import('./check.js').Check} */
const tools = (value, name) => (value === 'core' ? value : check.words(value, name).join(','));

const OPTIONS = {
  config: check.path,
  http: check.flag,
  host: check.word,
  port: check.whole(0, 65535),
  token: check.word,
  allowHosts: check.words,
  allowOrigins: check.words,
  shell: check.path,
  cwd: check.path,
  cols: check.side,
  rows: check.side,
  rc: check.flag,
  scrollback: check.whole(0, 1_000_000),
  maxSessions: check.whole(1, 2 ** 32 - 1),
  sessionIdleTimeoutMs: check.millis,
  keep: check.flag,
  keepForMs: check.millis,
  headless: check.flag,
  external: check.oneOf('auto', 'off'),
  timeoutMs: check.someMillis,
  tools,
  readonly: check.flag,
  auditLog: check.path,
  record: check.oneOf('always', 'on-failure', 'off'),
  recordDir: check.path,
  sandbox: check.sandbox,
  ...check.GUARDS,
};

/** @param {import('../index.js').ServeOptions} [options] */
async function serve(options) {
  const { onAsk, ...given } = check.options(options, OPTIONS);
  const native = await call(undefined, () => addon.serve(scope(), given, asker(onAsk)));
  const closed = call(undefined, () => native.stopped());
  const close = () => {
    native.stop();
    return closed;
  };
  const token = given.token ?? native.token ?? undefined;
  return { url: native.url ?? undefined, token, closed, close, [ASYNC_DISPOSE]: close };
}

module.exports = { serve };

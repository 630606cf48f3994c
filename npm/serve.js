// serve(): the MCP server inside this process. Options become the command line's flags, so that
// the two cannot differ in a default or a check.
'use strict';
const { asker } = require('./ask.js');
const check = require('./check.js');
const { ASYNC_DISPOSE, addon, call, scope } = require('./native.js');

/** @typedef {[import('./check.js').Check, (value: any) => string[]]} Option */

/** @type {(flag: string, kind: import('./check.js').Check) => Option} */
const valued = (flag, kind) => [kind, (value) => [value].flat().map((each) => `${flag}=${each}`)];
/** @type {(flag: string, when?: boolean) => Option} */
const bare = (flag, when = true) => [check.flag, (value) => (value === when ? [flag] : [])];
/** @type {(flag: string, kind: import('./check.js').Check) => Option} */
const seconds = (flag, kind) => [kind, (value) => [`${flag}=${value / 1000}`]];

/** @type {import('./check.js').Check} */
const tools = (value, name) => (value === 'core' ? value : check.words(value, name).join(','));

/** @type {Record<string, Option>} */
const FLAGS = {
  http: bare('--http'),
  host: valued('--host', check.word),
  port: valued('--port', check.whole(0, 65535)),
  allowHosts: valued('--allow-host', check.words),
  allowOrigins: valued('--allow-origin', check.words),
  shell: valued('--shell', check.path),
  cwd: valued('--cwd', check.path),
  cols: valued('--cols', check.side),
  rows: valued('--rows', check.side),
  rc: bare('--no-rc', false),
  scrollback: valued('--scrollback', check.whole(0, 1_000_000)),
  maxSessions: valued('--max-sessions', check.whole(1, 2 ** 32 - 1)),
  sessionIdleTimeoutMs: seconds('--session-idle-timeout', check.millis),
  keep: bare('--keep'),
  keepForMs: seconds('--keep-for', check.millis),
  headless: bare('--headless'),
  external: valued('--external', check.oneOf('auto', 'off')),
  timeoutMs: seconds('--timeout', check.someMillis),
  tools: valued('--tools', tools),
  readonly: valued('--readonly', check.flag),
  auditLog: valued('--audit-log', check.path),
  maskSecrets: bare('--mask-secrets'),
  secrets: valued('--secret', check.GUARDS.secrets),
  dropEnv: valued('--drop-env', check.GUARDS.dropEnv),
  maxMemory: valued('--max-memory', check.GUARDS.maxMemory),
  maxProcesses: valued('--max-processes', check.GUARDS.maxProcesses),
  record: valued('--record', check.oneOf('always', 'on-failure', 'off')),
  recordDir: valued('--record-dir', check.path),
};

const OPTIONS = {
  ...Object.fromEntries(Object.entries(FLAGS).map(([name, [kind]]) => [name, kind])),
  token: check.word,
  sandbox: check.sandbox,
  rules: check.GUARDS.rules,
  onAsk: check.GUARDS.onAsk,
};

/** @param {import('../index.js').ServeOptions} [options] */
async function serve(options) {
  const { token, sandbox, rules, onAsk, ...given } = check.options(options, OPTIONS);
  const flags = Object.entries(given).flatMap(([name, value]) => FLAGS[name][1](value));
  const native = await call(undefined, () => addon.serve(scope(), { flags, token, sandbox, rules }, asker(onAsk)));
  const closed = call(undefined, () => native.stopped());
  const close = () => {
    native.stop();
    return closed;
  };
  return { url: native.url ?? undefined, token: native.token ?? undefined, closed, close, [ASYNC_DISPOSE]: close };
}

module.exports = { serve };

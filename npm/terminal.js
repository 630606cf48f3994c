// Terminal. No method awaits anything before its native call, since that call takes its place in line.
'use strict';
const { EventEmitter } = require('node:events');
const path = require('node:path');
const { isPromise } = require('node:util').types;
const { asker } = require('./ask.js');
const check = require('./check.js');
const condition = require('./condition.js');
const { Events } = require('./events.js');
const frames = require('./frames.js');
const { Locator } = require('./locator.js');
const { ASYNC_DISPOSE, addon, call, here, origin, scope, warn } = require('./native.js');

/** @typedef {import('../index.js').WaitOptions} WaitOptions */
/** @typedef {import('../index.js').SendOptions} SendOptions */

const OPEN = {
  ...check.START,
  command: check.word,
  cols: check.side,
  rows: check.side,
  rc: check.flag,
  keep: check.word,
  keepForMs: check.millis,
};
const WAIT = { timeoutMs: check.millis, signal: check.signal, show: check.oneOf('screen', 'changes') };
const RUN = {
  timeoutMs: check.millis,
  signal: check.signal,
  until: condition.sought,
  listening: check.flag,
  cwd: check.path,
  local: check.flag,
};
const COPY = { timeoutMs: check.millis, signal: check.signal, overwrite: check.flag };
const TYPE = { ...WAIT, local: check.flag };
const SEND = { ...TYPE, eachLine: check.flag, stopOn: condition.sought };
const MAX_COUNT = 1e12;
const READ = {
  commandId: check.whole(1, MAX_COUNT),
  fromLine: check.whole(-MAX_COUNT, MAX_COUNT),
  lines: check.whole(1, MAX_COUNT),
  search: condition.sought,
  context: check.whole(0, 100),
  allCommands: check.flag,
  signal: check.signal,
};
const UNTIL = { ...condition.FIELDS, ...WAIT };
const POINT = { x: check.cell, y: check.cell };
/** @type {import('./check.js').Check} */
const point = (value, name) => {
  const { x, y } = check.options(value, POINT, name);
  return { x: check.cell(x, `${name}.x`), y: check.cell(y, `${name}.y`) };
};
const CLICK = {
  ...POINT,
  text: check.word,
  action: check.oneOf('click', 'double_click', 'right_click', 'drag', 'scroll_up', 'scroll_down', 'hover'),
  to: point,
  modifiers: check.modifiers,
};
const RECORD = {
  outputDir: check.path,
  mode: check.oneOf('always', 'on-failure'),
  idleTimeLimitMs: check.millis,
  maxDurationMs: check.millis,
  inactivityTimeoutMs: check.millis,
};
const format = check.oneOf('text', 'ansi', 'svg', 'png');

class Terminal extends EventEmitter {
  #native;
  #events;
  #isKept = false;
  #startDir = '';
  /** @type {Promise<void> | undefined} */
  #closing;

  /** @param {any} native */
  constructor(native) {
    if (!(native instanceof addon.Terminal)) throw check.invalid('Use await Terminal.open() to make a Terminal.');
    super();
    this.#native = native;
    this.#events = new Events(this, native);
    this.#watchListeners();
  }

  /** @param {import('../index.js').OpenOptions} [options] */
  static async open(options) {
    const { signal, onAsk, ...given } = check.options(options, OPEN);
    if (given.args && !given.command) throw check.invalid('args needs command: the program to start.');
    const startDir = path.resolve(here(), given.cwd ?? '');
    const native = await call(signal, (abort) => addon.open(scope(), { ...given, ...origin() }, abort, asker(onAsk)));
    warn(native.warnings);
    const terminal = new Terminal(native);
    terminal.#isKept = given.keep !== undefined;
    terminal.#startDir = startDir;
    return terminal;
  }

  get rejoined() {
    return this.#native.rejoined;
  }

  get pid() {
    return this.#native.pid;
  }

  /**
   * @param {string} command
   * @param {import('../index.js').RunOptions} [options]
   */
  async run(command, options) {
    check.word(command, 'command');
    const { until, listening = false, cwd: given, ...wait } = check.options(options, RUN);
    const cwd = given && { given, local: path.resolve(this.#startDir, given) };
    return await this.#timed('run', { command, until, listening, cwd }, undefined, wait);
  }

  /**
   * @param {string | URL} local
   * @param {string} remote
   * @param {import('../index.js').CopyOptions} [options]
   */
  async upload(local, remote, options) {
    return await this.#copy('upload', local, remote, options);
  }

  /**
   * @param {string} remote
   * @param {string | URL} local
   * @param {import('../index.js').CopyOptions} [options]
   */
  async download(remote, local, options) {
    return await this.#copy('download', local, remote, options);
  }

  /**
   * @param {'upload' | 'download'} direction
   * @param {string | URL} local
   * @param {string} remote
   * @param {import('../index.js').CopyOptions} [options]
   */
  #copy(direction, local, remote, options) {
    const { overwrite = false, ...wait } = check.options(options, COPY);
    const files = { local: path.resolve(check.path(local, 'local')), remote: check.word(remote, 'remote') };
    return this.#timed('copy', { direction, ...files, overwrite }, wait);
  }

  async history() {
    return await call(undefined, () => this.#native.call({ method: 'history' }));
  }

  /** @param {import('../index.js').ReadOptions} [options] */
  async read(options) {
    const { commandId, fromLine, lines, search: pattern, context = 0, allCommands, signal } = check.options(options, READ);
    const range = { from: fromLine ?? 1, lines };
    const hasRange = fromLine !== undefined || lines !== undefined;
    if (allCommands && (!pattern || commandId || hasRange)) {
      throw check.invalid('allCommands needs search, and takes no commandId, fromLine or lines.');
    }
    const search = allCommands ? { SearchAll: { pattern, context } } : { Search: { pattern, context, ...range } };
    const select = pattern ? search : hasRange ? { Range: range } : commandId ? 'Whole' : 'Unseen';
    return await call(signal, (abort) => this.#native.call({ method: { read: [select, commandId ?? null] } }, abort));
  }

  /**
   * @param {string} text
   * @param {SendOptions} [options]
   */
  async send(text, options) {
    const Send = { text: check.text(text, 'text'), enter: true };
    return await this.#timed('input', { Send }, undefined, check.options(options, SEND));
  }

  /**
   * @param {string} text
   * @param {WaitOptions} [options]
   */
  async type(text, options) {
    const given = check.options(options, { ...TYPE, delayMs: check.millis });
    return await this.#timed('input', { Type: check.text(text, 'text') }, undefined, given);
  }

  /** @param {(string | WaitOptions | undefined)[]} keys */
  async press(...keys) {
    const options = check.isPlain(keys.at(-1) ?? {}) ? keys.pop() : undefined;
    if (keys.length === 0) throw check.invalid("press() needs a key, such as 'Enter' or 'Ctrl+C'.");
    // To the core, a space is what separates keys.
    const names = keys.map((key) => check.word(key, 'A key').replace(/(?<=^|\w\+) $/, 'Space')).join(' ');
    return await this.#timed('input', { Keys: { names, repeat: 1 } }, options);
  }

  /**
   * @param {import('../index.js').ClickTarget} target
   * @param {WaitOptions} [options]
   */
  async click(target, options) {
    const { text, x, y, action = 'click', to, modifiers = [], ...wait } = check.options(target, { ...CLICK, ...WAIT }, 'target');
    if (text === undefined ? x === undefined || y === undefined : x !== undefined || y !== undefined) {
      throw check.invalid('click() needs either text that is on the screen, or both x and y.');
    }
    if ((action === 'drag') !== (to !== undefined)) throw check.invalid("to and action: 'drag' go together.");
    const at = text === undefined ? { Cell: { x, y } } : { Text: text };
    return await this.#timed('input', { Mouse: { action, at, to, modifiers } }, options, wait);
  }

  /**
   * @param {string | RegExp | import('../index.js').Condition | ((screen: import('../index.js').Screen) => boolean)} [until]
   * @param {WaitOptions} [options]
   */
  async waitFor(until, options) {
    if (typeof until === 'function') {
      const holds = (/** @type {any} */ view) => {
        const answer = until(view.screen());
        if (isPromise(answer)) throw check.invalid('The condition must give its answer at once. It cannot be async.');
        return answer;
      };
      const goal = { holds, needsPause: true, wanted: String(until) };
      return (await frames.settled(this.#native, goal, check.options(options, frames.OPTIONS))).screen();
    }
    const { timeoutMs, signal, show, ...given } = check.options(condition.spelledOut(until), UNTIL);
    return await this.#timed('wait', condition.request(given), options, { timeoutMs, signal, show });
  }

  screen() {
    return this.#native.view().screen();
  }

  /**
   * @param {string | RegExp} text
   * @param {import('../index.js').LocatorOptions} [options]
   */
  locator(text, options) {
    return Locator.of(this.#native, text, options);
  }

  /** @param {{ styles?: boolean }} [options] */
  snapshot(options) {
    const { styles } = check.options(options, { styles: check.flag });
    const view = this.#native.view();
    return [view.screen().content, ...(styles ? ['--- styles ---', ...view.styles()] : [])].join('\n');
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  cell(x, y) {
    return this.#native.cell(check.cell(x, 'x'), check.cell(y, 'y'));
  }

  async screenshot(as = 'text') {
    format(as, 'format');
    const bytes = await call(undefined, () => this.#native.screenshot(as));
    return as === 'png' ? bytes : bytes.toString();
  }

  /**
   * @param {number} cols
   * @param {number} rows
   * @param {{ signal?: AbortSignal }} [options]
   */
  async resize(cols, rows, options) {
    const size = [check.side(cols, 'cols'), check.side(rows, 'rows')];
    const { signal } = check.options(options, { signal: check.signal });
    await call(signal, (abort) => this.#native.call({ method: { resize: size } }, abort));
  }

  /** @param {import('../index.js').RecordOptions} [options] */
  async record(options) {
    const request = { ...check.options(options, RECORD), here: here() };
    const native = await call(undefined, () => this.#native.record(request));
    const stop = () => call(undefined, () => native.stop());
    return { path: native.path, stop, [ASYNC_DISPOSE]: async () => void (await stop()) };
  }

  close() {
    return (this.#closing ??= this.#close('close'));
  }

  async detach() {
    if (!this.#isKept) throw check.invalid('Only a terminal that was opened with keep can be detached. Use close().');
    await (this.#closing ??= this.#close('detach'));
  }

  [ASYNC_DISPOSE]() {
    return this.#isKept ? this.detach() : this.close();
  }

  /** @param {[name?: string | symbol]} name */
  removeAllListeners(...name) {
    super.removeAllListeners(...name);
    // With no name, that took ours as well.
    if (name.length === 0) this.#watchListeners();
    return this;
  }

  #watchListeners() {
    this.on('newListener', (name) => this.#events.follow(name));
    this.on('removeListener', () => this.#events.review());
  }

  /** @param {'close' | 'detach'} method */
  async #close(method) {
    try {
      frames.warnOfOverdue(this.#native);
      await call(undefined, () => this.#native[method]());
    } finally {
      await this.#events.close(method === 'close');
      this.#native.release();
    }
  }

  /**
   * @param {'run' | 'copy' | 'input' | 'wait'} method
   * @param {unknown} what
   * @param {unknown} options
   * @param {SendOptions} [inline] Options that are already checked.
   */
  #timed(method, what, options, inline) {
    const { signal, ...rest } = { ...inline, ...check.options(options, WAIT) };
    return call(signal, (abort) => this.#native.call({ method: { [method]: what }, ...rest }, abort));
  }
}

module.exports = { Terminal };

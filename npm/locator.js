// Locator: a description of cells, which is looked up afresh each time that it is used.
'use strict';
const { inspect } = require('node:util');
const check = require('./check.js');
const condition = require('./condition.js');
const { OPTIONS, TIMEOUT_MS, failure, now, settled } = require('./frames.js');
const { addon, call } = require('./native.js');

const color = check.kind('a name, an index or #rrggbb', (value) => typeof value === 'string' || Number.isInteger(value));
const { flag } = check;
const FILTER = { fg: color, bg: color, bold: flag, italic: flag, underline: flag, inverse: flag, row: check.cell };
const index = check.kind('a whole number', Number.isInteger);

class Locator {
  #native;
  #matcher;
  #name;
  #picks;

  /**
   * @param {any} native
   * @param {any} matcher
   * @param {string} name
   * @param {number[]} picks The arguments of each `nth`.
   */
  constructor(native, matcher, name, picks = []) {
    this.#native = native;
    this.#matcher = matcher;
    this.#name = name;
    this.#picks = picks;
  }

  /** @type {(native: any, sought: string | RegExp, options: unknown) => Locator} */
  static of(native, sought, options) {
    const [pattern, filter] = [condition.sought(sought, 'The text'), check.options(options, FILTER)];
    const matcher = new addon.Matcher(typeof sought === 'string' ? { text: sought, filter } : { text: '', pattern, filter });
    const parts = Object.keys(filter).length > 0 ? [sought, filter] : [sought];
    return new Locator(native, matcher, `locator(${parts.map((it) => inspect(it, { breakLength: Infinity })).join(', ')})`);
  }

  all() {
    return this.#find(this.#native.view());
  }

  count() {
    return this.all().length;
  }

  /** @param {number} at */
  nth(at) {
    return new Locator(this.#native, this.#matcher, `${this.#name}.nth(${at})`, [...this.#picks, index(at, 'The index')]);
  }

  /** @param {unknown} [options] */
  async waitFor(options) {
    const { state = 'visible', ...wait } = check.options(options, { state: check.oneOf('visible', 'hidden'), ...OPTIONS });
    await settled(this.#native, this.#goal(state), wait);
  }

  /** @param {unknown} [options] */
  async click(options) {
    return await this.#mouse('click', options);
  }

  /** @param {unknown} [options] */
  async hover(options) {
    return await this.#mouse('hover', options);
  }

  /** @type {(view: any) => import('../index.js').Match[]} */
  #find(view) {
    return this.#picks.reduce((all, at) => all.slice(at, at + 1 || undefined), [...this.#matcher.all(view)]);
  }

  /** @type {(state: string) => import('./frames.js').Goal} */
  #goal(state) {
    return {
      holds: (view) => this.#find(view).length > 0 === (state === 'visible'),
      needsPause: state === 'hidden',
      wanted: `${this.#name} to be ${state}`,
      explain: (view) => {
        const nearest = this.#matcher.nearest(view);
        return nearest ? `The nearest match is at ${nearest}. ` : '';
      },
    };
  }

  /** @type {(action: string, options: unknown) => Promise<unknown>} */
  async #mouse(action, options) {
    const { modifiers: held = [], ...wait } = check.options(options, { modifiers: check.modifiers, ...OPTIONS });
    for (const began = now(); ; ) {
      const view = await settled(this.#native, this.#goal('visible'), wait, began);
      const [{ x, y, text }, another] = this.#find(view);
      if (another) throw failure('INVALID_ARGUMENT', this.#matcher.several(view, this.#name), view);
      const what = { Mouse: { action, at: { Shown: [{ x, y }, text] }, modifiers: held } };
      try {
        return await call(wait.signal, (abort) => this.#native.call({ method: { input: what } }, abort));
      } catch (error) {
        // The text had moved, so nothing was sent.
        const hasMoved = /** @type {NodeJS.ErrnoException} */ (error).code === 'NOT_FOUND';
        if (!hasMoved || now() - began > (wait.timeoutMs ?? TIMEOUT_MS)) throw error;
      }
    }
  }
}

module.exports = { Locator };

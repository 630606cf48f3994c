// A terminal's `data` and `exit` events. Each is followed only while it has a listener, so a
// terminal that nobody listens to copies no output and does not keep Node alive.
'use strict';
const { addon } = require('./native.js');

/** A closed session may never exit, as when its process is stuck in the kernel. */
const EXIT_TIMEOUT_MS = 2000;

/**
 * A kept session can be lost with its host. Its events just stop, and the next call says why.
 * @param {NodeJS.ErrnoException} error
 */
function ignoreLoss(error) {
  if (error.code !== 'ENDED') throw error;
}

class Events {
  #emitter;
  #native;
  /** @type {Map<string | symbol, { stop: { abort(): void }, done: Promise<void> }>} */
  #followed = new Map();
  #closed = false;

  /**
   * @param {import('node:events').EventEmitter} emitter
   * @param {any} native
   */
  constructor(emitter, native) {
    this.#emitter = emitter;
    this.#native = native;
  }

  /**
   * To be called when `name` gains a listener.
   * @param {string | symbol} name
   */
  follow(name) {
    if (this.#closed || this.#followed.has(name) || (name !== 'data' && name !== 'exit')) return;
    const stop = new addon.Abort();
    const following = name === 'data' ? this.#data(stop) : this.#exit(stop);
    this.#followed.set(name, { stop, done: following.catch(ignoreLoss) });
  }

  /** To be called when a listener has gone. It checks later, so that a loop of `once()` can add its next. */
  review() {
    setImmediate(() => {
      for (const [name, { stop }] of this.#followed) {
        if (this.#emitter.listenerCount(name) > 0) continue;
        this.#followed.delete(name);
        stop.abort();
      }
    });
  }

  /**
   * Emits what is left, and follows nothing more.
   * @param {boolean} hasEnded Whether the session was closed, so that its `exit` is on the way.
   */
  async close(hasEnded) {
    this.#closed = true;
    const followed = [...this.#followed.values()];
    const abort = () => followed.forEach(({ stop }) => stop.abort());
    if (!hasEnded) abort();
    const timer = setTimeout(abort, EXIT_TIMEOUT_MS);
    await Promise.all(followed.map(({ done }) => done)).finally(() => clearTimeout(timer));
  }

  /** @param {unknown} stop */
  async #data(stop) {
    const feed = this.#native.feed(stop);
    for (let text; (text = await feed.next()) !== null; ) this.#emit(stop, 'data', text);
  }

  /** @param {unknown} stop */
  async #exit(stop) {
    const code = await this.#native.ended(stop);
    if (code === null) return;
    await this.#followed.get('data')?.done;
    this.#emit(stop, 'exit', code);
  }

  /**
   * @param {unknown} stop
   * @param {string} name
   * @param {unknown} value
   */
  #emit(stop, name, value) {
    if (this.#followed.get(name)?.stop !== stop) return;
    try {
      this.#emitter.emit(name, value);
    } catch (error) {
      // As from any emitter, it is an uncaught exception, and later events still come.
      process.nextTick(() => {
        throw error;
      });
    }
  }
}

module.exports = { Events };

// Where keys go: to the session while the person has taken the keyboard, and otherwise to scrolling.

import * as api from './api.js';
import { element, messageOf, setText } from './dom.js';
import { box } from './screen.js';
import { bytes } from './stream.js';

/** @import { Screen } from './screen.js' */

/** A Mac copies and pastes with Cmd, so there Ctrl stays the program's. */
const IS_MAC = navigator.platform.startsWith('Mac');
const WATCHING = 'Watching. PageUp and PageDown scroll.';
const TYPING = `Your keys go to the session. Ctrl+] gives the keyboard back.${IS_MAC ? '' : ' Ctrl+C copies a selection, and Ctrl+V pastes.'}`;

/** @type {HTMLButtonElement} */
const button = element('#keyboard');

export class Keyboard {
  #session;
  #screen;
  #closing = new AbortController();
  /** @type {BlobPart[]} */
  #unsent = [];
  #isSending = false;
  #isReachable = true;
  /** Why keys did not arrive, until the person tries again. */
  #warning = '';

  /**
   * @param {api.Session} session
   * @param {Screen} screen
   */
  constructor(session, screen) {
    this.#session = session;
    this.#screen = screen;
    const { terminal } = screen;
    const { signal } = this.#closing;
    terminal.onData((text) => this.#send(text));
    terminal.onBinary((text) => this.#send(bytes(text)));
    terminal.attachCustomKeyEventHandler((event) => this.#isForSession(event));
    document.addEventListener('keydown', (event) => this.#watchKey(event), { signal });
    box.addEventListener('paste', () => this.isTaken || this.#warnOfWatching(), { signal, capture: true });
    /** @param {Event} event */
    const keepFocus = (event) => event.preventDefault();
    button.addEventListener('mousedown', keepFocus, { signal });
    button.addEventListener('click', () => this.#take(!this.isTaken), { signal });
    box.addEventListener('mousedown', keepFocus, { signal });
    box.addEventListener('mousedown', () => terminal.textarea?.focus({ preventScroll: true }), { signal });
    // The page must not say that it has the keyboard while keys go elsewhere. A window that loses the
    // focus keeps its active element.
    const checkFocus = () => this.isTaken && document.activeElement !== terminal.textarea && this.#take(false);
    box.addEventListener('focusout', checkFocus, { signal });
  }

  get isTaken() {
    return !this.#screen.terminal.options.disableStdin;
  }

  /**
   * @param {api.Session} session
   * @param {boolean} isReachable
   */
  show(session, isReachable) {
    [this.#session, this.#isReachable] = [session, isReachable];
    if (this.isTaken && !this.#canType) this.#take(false);
    this.#draw();
  }

  close() {
    this.#closing.abort();
  }

  get #canType() {
    return this.#isReachable && !this.#session.readonly && this.#session.state !== 'ended' && this.#session.link === 'open';
  }

  #draw() {
    if (this.#closing.signal.aborted) return;
    button.disabled = !this.#canType;
    setText(button, this.#session.readonly ? 'Read-only' : this.isTaken ? 'Give the keyboard back' : 'Take the keyboard');
    element('#session').classList.toggle('typing', this.isTaken);
    setText(element('#hint'), this.#warning || (this.isTaken ? TYPING : WATCHING));
    element('#hint').classList.toggle('warning', this.#warning !== '');
  }

  /** @param {boolean} isTaken */
  #take(isTaken, warning = '') {
    this.#screen.terminal.options.disableStdin = !isTaken;
    this.#warning = warning;
    if (isTaken) this.#screen.terminal.focus();
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #isForSession(event) {
    const { terminal } = this.#screen;
    const { ctrlKey, altKey, shiftKey, code, type } = event;
    // In a layout with no Latin letters, a shortcut goes by the key's place.
    const key = /^[ -~]$/.test(event.key) ? event.key.toLowerCase() : code.replace('Key', '').toLowerCase();
    const isShortcut = ctrlKey && !altKey && !IS_MAC;
    // The repeats of a Ctrl+C that has just copied must not interrupt.
    if (isShortcut && key === 'c' && (terminal.hasSelection() || shiftKey || event.repeat)) {
      event.preventDefault();
      if (type === 'keydown' && terminal.hasSelection()) {
        navigator.clipboard.writeText(terminal.getSelection()).then(() => terminal.clearSelection(), () => {});
      }
      return false;
    }
    if (this.isTaken && ctrlKey && !altKey && (key === ']' || code === 'BracketRight')) {
      event.preventDefault();
      button.focus();
      return false;
    }
    // What xterm.js leaves alone is the browser's, which pastes.
    return this.isTaken && !(isShortcut && key === 'v') && !(shiftKey && event.key.startsWith('Page'));
  }

  /** @param {KeyboardEvent} event one that did not go to the session */
  #watchKey(event) {
    const { key, ctrlKey, metaKey, altKey } = event;
    const target = /** @type {HTMLElement} */ (event.target);
    if (ctrlKey || metaKey || altKey || event.defaultPrevented || box.clientWidth === 0) return;
    if (target.closest('input, pre, dialog')) return;
    const page = this.#screen.pageRows - 1;
    const inBox = box.contains(target) || target === document.body;
    /** @type {Record<string, number>} */
    const moves = { PageUp: -page, PageDown: page, ...(inBox && { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity }) };
    if (key in moves) {
      event.preventDefault();
      this.#screen.scroll(moves[key]);
    } else if (inBox && (key === 'ArrowLeft' || key === 'ArrowRight')) {
      box.scrollLeft += (key === 'ArrowLeft' ? -box.clientWidth : box.clientWidth) / 2;
    } else if (!this.isTaken && (/^\S$/u.test(key) || (inBox && key === 'Enter'))) {
      this.#warnOfWatching();
    }
  }

  #warnOfWatching() {
    const why = this.#session.readonly ? 'This session is read-only.' : 'This session takes no keys now.';
    this.#take(false, `Nothing was typed. ${this.#canType ? 'You are watching: press “Take the keyboard” first.' : why}`);
  }

  /**
   * One request at a time, since two could overtake each other.
   * @param {BlobPart} keys
   */
  async #send(keys) {
    this.#unsent.push(keys);
    if (this.#isSending) return;
    this.#isSending = true;
    while (this.#unsent.length > 0) {
      await api.press(this.#session, new Blob(this.#unsent.splice(0))).catch((error) => {
        this.#unsent.length = 0;
        if (!this.#closing.signal.aborted) this.#take(false, `Typing has stopped. ${messageOf(error)}`);
      });
    }
    this.#isSending = false;
  }
}

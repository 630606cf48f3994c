// One session in xterm.js. It keeps the session's size: the font shrinks a little to fit, and then the
// box around it scrolls.

import { element } from './dom.js';
import { follow } from './stream.js';

/** @import { Session } from './api.js' */

/** @param {string} name */
const vendored = (name) => import(`./vendor/${name}.mjs`);
/** @type {[typeof import('@xterm/xterm'), typeof import('@xterm/addon-unicode11')]} */
const [{ Terminal }, { Unicode11Addon }] = await Promise.all([vendored('xterm'), vendored('addon-unicode11')]);

const FONT_SIZES = { smallestFullScreen: 7, smallest: 12, largest: 15 };
const FONTS = 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
/** The colours that programs are told of. */
const THEME = { background: '#141414', foreground: '#e5e5e5' };

export const box = element('#screen');

export class Screen {
  terminal;
  #session;
  #closing = new AbortController();
  #following = new AbortController();
  #observer = new ResizeObserver(() => this.#fit());
  /** The person has scrolled the box away from the cursor. */
  #isAway = false;
  #wheelRows = 0;
  #isFullScreen = false;

  /**
   * @param {Session} session
   * @param {number} [top] the row of scrollback to show first
   */
  constructor(session, top) {
    this.#session = session;
    const terminal = (this.terminal = new Terminal({
      // For the Unicode addon, without which an emoji takes one cell here and two in the session.
      allowProposedApi: true,
      disableStdin: true,
      fontFamily: FONTS,
      fontSize: FONT_SIZES.largest,
      minimumContrastRatio: 4.5,
      scrollback: session.scrollback,
      theme: THEME,
    }));
    terminal.loadAddon(new Unicode11Addon());
    terminal.unicode.activeVersion = '11';
    terminal.open(box);
    terminal.onCursorMove(() => this.#showCursor());
    terminal.onKey(() => (this.#isAway = false));
    terminal.onWriteParsed(() => {
      const { modes, buffer } = terminal;
      // One on the main screen, such as top, asks for cursor keys as some shells do, but not for pastes.
      const isFullScreen = buffer.active.type === 'alternate' || (modes.applicationCursorKeysMode && !modes.bracketedPasteMode);
      if (isFullScreen === this.#isFullScreen) return;
      this.#isFullScreen = isFullScreen;
      this.#fit();
    });
    this.#observer.observe(box);
    const { signal } = this.#closing;
    box.addEventListener('wheel', (event) => this.#wheel(event), { signal, capture: true, passive: false });
    // A browser allows six connections for all its tabs, so one that is out of sight holds none.
    document.addEventListener('visibilitychange', () => this.#follow(), { signal });
    if (top !== undefined) box.scrollTop = 0;
    this.#follow(top);
  }

  /** The row of scrollback at the top, if the person has scrolled back. */
  get top() {
    const { baseY, viewportY } = this.terminal.buffer.normal;
    return viewportY < baseY ? viewportY + Math.round(box.scrollTop / this.#cell.height) : undefined;
  }

  close() {
    this.#closing.abort();
    this.#following.abort();
    this.#observer.disconnect();
    this.terminal.dispose();
  }

  /** How many rows are in sight. */
  get pageRows() {
    return Math.min(this.terminal.rows, Math.floor(box.clientHeight / this.#cell.height));
  }

  /**
   * Scrolls the box and the scrollback as one.
   * @param {number} rows negative is up
   */
  scroll(rows) {
    const { baseY, viewportY } = this.terminal.buffer.active;
    const { height } = this.#cell;
    const inTerminal = rows < 0 ? Math.max(-viewportY, Math.min(0, rows + Math.round(box.scrollTop / height))) : Math.min(rows, baseY - viewportY);
    this.terminal.scrollLines(inTerminal);
    box.scrollTop += Math.max(-box.scrollHeight, Math.min(box.scrollHeight, (rows - inTerminal) * height));
    this.#isAway = viewportY + inTerminal < baseY || this.#cursorBottom > box.scrollTop + box.clientHeight + 1;
  }

  get #cell() {
    const grid = element('.xterm-screen', box);
    return { width: grid.clientWidth / this.terminal.cols, height: grid.clientHeight / this.terminal.rows || 1 };
  }

  get #cursorBottom() {
    return (this.terminal.buffer.active.cursorY + 1) * this.#cell.height;
  }

  /** @param {number} [top] */
  #follow(top) {
    this.#following.abort();
    this.#following = new AbortController();
    if (!document.hidden) follow(this.#session, this.terminal, () => this.#fit(), this.#following.signal, top);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const { options, modes, buffer } = this.terminal;
    const programWantsIt = modes.mouseTrackingMode !== 'none' || buffer.active.type === 'alternate';
    if (programWantsIt && !options.disableStdin) return;
    event.stopPropagation();
    if (event.ctrlKey || event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
    event.preventDefault();
    this.#wheelRows += event.deltaY / (event.deltaMode === event.DOM_DELTA_PIXEL ? this.#cell.height : 1);
    this.scroll(Math.trunc(this.#wheelRows));
    this.#wheelRows %= 1;
  }

  #fit() {
    if (box.clientWidth === 0) return;
    const { options, cols, rows } = this.terminal;
    // Each change of font draws every row again, so the size is worked out, and not searched for.
    const widthForEachPixel = (this.#cell.width * cols) / Number(options.fontSize);
    const size = Math.floor(box.clientWidth / widthForEachPixel - 0.1);
    const tallest = Math.floor(box.clientHeight / ((this.#cell.height * rows) / Number(options.fontSize)));
    const least = this.#isFullScreen ? FONT_SIZES.smallestFullScreen : FONT_SIZES.smallest;
    options.fontSize = Math.min(FONT_SIZES.largest, Math.max(FONT_SIZES.smallest, size), Math.max(least, tallest));
    // A row's height is rounded up.
    if (this.#cell.height * rows > box.clientHeight && options.fontSize > least) options.fontSize--;
    this.#showCursor();
  }

  #showCursor() {
    const { baseY, viewportY, cursorX } = this.terminal.buffer.active;
    if (this.#isAway || viewportY < baseY) return;
    box.scrollTop = Math.ceil(this.#cursorBottom - box.clientHeight);
    if (!this.terminal.options.disableStdin) box.scrollLeft = (cursorX + 4) * this.#cell.width - box.clientWidth;
  }
}

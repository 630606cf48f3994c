// Draws a session's stream in xterm.js, and never falls far behind it.
//
// Sockets and the browser hold megabytes, which take many seconds to draw. So the stream is read at
// once, and when too much of it waits to be drawn it is dropped and opened again at the screen as it
// then is. Scrollback is left out until the flood is over.

import * as api from './api.js';

/** @import { Terminal } from '@xterm/xterm' */

/** The most that may wait to be drawn, in bytes. */
const MAX_BACKLOG = 400_000;
/** A line feed takes about as long to draw as this many bytes. */
const LINE_COST = 100;
/** The time between screens in a flood, the quiet that ends one, and the pause after a lost connection. */
const [FLOOD_FRAME_MS, CALM_MS, RETRY_MS] = [100, 700, 1000];

/** @param {number} time */
const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));

/** @param {string} text with a byte in each character */
export function bytes(text) {
  const array = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) array[at] = text.charCodeAt(at);
  return array;
}

/** @param {string} output */
const costOf = (output) => output.length + (output.length > MAX_BACKLOG ? 0 : LINE_COST * (output.split('\n').length - 1));

/**
 * Goes on until the session ends or `signal` aborts.
 * @param {api.Session} session
 * @param {Terminal} terminal
 * @param {() => void} redrawn called after a change of size or a fresh start
 * @param {AbortSignal} signal
 * @param {number} [top] the row of scrollback to show first
 */
export async function follow(session, terminal, redrawn, signal, top) {
  /** @param {string | Uint8Array} data */
  const write = (data) => new Promise((resolve) => terminal.write(data, () => resolve(undefined)));
  /** How far the person had scrolled back before the stream started again. */
  let scrolledBack = 0;

  /** @param {boolean} history */
  async function readOnce(history) {
    const leaving = new AbortController();
    let [backlog, isOpening] = [0, false];
    let calm;
    try {
      for await (const updates of api.watch(session, history, AbortSignal.any([signal, leaving.signal]))) {
        for (const { reset, resize = reset, history: rows, output, exit } of updates) {
          if (exit !== undefined) return history ? 'ended' : 'calm';
          if (reset) {
            isOpening = true;
            const { baseY, viewportY } = terminal.buffer.normal;
            if (baseY > 0) scrolledBack = baseY - viewportY;
            terminal.scrollToBottom();
            // Written, where `reset()` would leave the parser inside a sequence that the gap cut.
            terminal.write('\x18\x1bc');
          }
          if (resize) {
            await write('');
            if (signal.aborted) return 'ended';
            terminal.resize(resize.cols, resize.rows);
            redrawn();
          }
          if (rows) terminal.write(rows);
          if (output === undefined) continue;
          const text = atob(output);
          if (isOpening) {
            isOpening = false;
            if (!history) calm ??= setTimeout(() => leaving.abort(), CALM_MS);
            terminal.write(bytes(text), () => {
              if (signal.aborted) return;
              if (top === undefined) terminal.scrollLines(-scrolledBack);
              else terminal.scrollToLine(top);
              top = undefined;
              redrawn();
            });
            continue;
          }
          const cost = costOf(text);
          backlog += cost;
          if (backlog > MAX_BACKLOG) return 'flood';
          terminal.write(bytes(text), () => (backlog -= cost));
        }
      }
      return 'lost';
    } catch {
      return leaving.signal.aborted ? 'calm' : 'lost';
    } finally {
      clearTimeout(calm);
      leaving.abort();
    }
  }

  for (let last = 'calm'; last !== 'ended' && !signal.aborted; ) {
    last = await readOnce(last !== 'flood');
    if (last === 'flood') await Promise.all([write(''), pause(FLOOD_FRAME_MS)]);
    if (last === 'lost') await pause(RETRY_MS);
  }
}

// A command's output in the colours that it has on the screen.

/** @import { Colour, Output } from './api.js' */

/** The first 16 of xterm.js, with the darkest lightened to be read on the screen's background. */
const BASIC = '868a8b ef4b4b 4e9a06 c4a000 5b88c4 a07aa6 06989a d3d7cf 8a8c88 f55c5c 8ae234 fce94f 729fcf ad7fa8 34e2e2 eeeeec'.split(' ');
const [DIM, STRIKE, BOLD, ITALIC, UNDERLINE, INVERSE] = [1, 4, 8, 16, 32, 64];

/** @param {Colour} colour */
function css(colour) {
  if (typeof colour !== 'number') return colour ?? '';
  if (colour < 16) return `#${BASIC[colour]}`;
  const level = (/** @type {number} */ place) => [0, 95, 135, 175, 215, 255][Math.floor((colour - 16) / place) % 6];
  return `rgb(${[36, 6, 1].map((place) => (colour < 232 ? level(place) : 8 + 10 * (colour - 232)))})`;
}

/**
 * Gives a function that makes the nodes for the next `length` characters of the text.
 * @param {Output} output
 */
export function painter({ text, styles }) {
  let [start, at] = [0, 0];
  const lineStarts = text.split('\n').map((line) => (start += line.length + 1) - line.length - 1);
  const stretches = styles.map(([line, from, to, fg, bg, flags]) => {
    const [color, background] = flags & INVERSE ? [css(bg) || 'var(--screen)', css(fg) || '#e5e5e5'] : [css(fg), css(bg)];
    const textDecoration = flags & UNDERLINE ? 'underline' : flags & STRIKE ? 'line-through' : '';
    const style = { color, background, textDecoration, fontWeight: flags & BOLD ? 'bold' : '', fontStyle: flags & ITALIC ? 'italic' : '', opacity: flags & DIM ? '0.7' : '' };
    return { from: lineStarts[line] + from, to: Math.min(lineStarts[line] + to, (lineStarts[line + 1] ?? Infinity) - 1), style };
  }).sort((a, b) => b.from - a.from);

  return (/** @type {number} */ length) => {
    const [nodes, end] = [document.createDocumentFragment(), at + length];
    for (let next; (next = stretches.at(-1)) && next.from < end; stretches.pop()) {
      const [from, to] = [Math.max(at, next.from), Math.max(at, next.from, Math.min(end, next.to))];
      const span = Object.assign(document.createElement('span'), { textContent: text.slice(from, to) });
      Object.assign(span.style, next.style);
      nodes.append(text.slice(at, from), span);
      at = to;
      if (next.to > end) break;
    }
    nodes.append(text.slice(at, (at = end)));
    return nodes;
  };
}

// Makes the README's GIF, after a build: real calls to the server on the left, and its terminal on the right.
// It needs python3 and vim. Only the pace is made up.
import fs from 'node:fs';
import path from 'node:path';
import { render } from 'terminal-mcp';
import { root, scratch, startOurs } from '../bench/lib/client.mjs';

const [LEFT, RIGHT, ROWS] = [47, 44, 16];
const MAX_BYTES = 300_000;
const PROGRAM = 'prices = [4, 5, 6]\noff = input("Discount? ")\nprint("Total:", sum(prices) - off)\n';

/** @type {[string, object][]} */
const CALLS = [
  ['persistent_shell', { command: 'python3 -m pdb -c c bill.py' }],
  ['send_input', { text: '3' }],
  ['send_input', { text: 'p type(off)' }],
  ['sendKey', { key: 'Ctrl+D Ctrl+D' }],
  ['persistent_shell', { command: 'vim --clean bill.py' }],
  ['send_input', { text: ':3s/off/int(off)/' }],
  ['send_input', { text: ':wq' }],
  ['persistent_shell', { command: 'clear; python3 bill.py' }],
  ['send_input', { text: '3' }],
];

/** @type {unknown[]} */
const cast = [{ version: 2, width: LEFT + RIGHT + 4, height: ROWS + 2 }];
let now = 0;

/** @type {(x: number, title: string, rows: string[], seconds: number) => void} */
function draw(x, title, rows, seconds) {
  const blank = ' '.repeat(x === 2 ? LEFT : RIGHT);
  const pane = [`\x1b[1m${title}`, '', ...Array.from({ length: ROWS }, (_, y) => rows[y] ?? '')];
  cast.push([now, 'o', pane.map((row, y) => `\x1b[0m\x1b[${y + 1};${x}H${blank}\x1b[${x}G${row}`).join('')]);
  now += seconds;
}

/** @type {(text: string, color: number) => string[]} */
const wrap = (text, color) => (text.match(new RegExp(`\\S.{0,${LEFT - 2}}(?= |$)`, 'g')) ?? []).map((row) => `\x1b[${color}m${row}`);

fs.writeFileSync(path.join(scratch, 'bill.py'), PROGRAM);
const server = await startOurs('--cols', `${RIGHT}`, '--rows', `${ROWS}`);
await server.run(`PS1='$ '; clear`);
cast.push([0, 'o', `\x1b[?25l\x1b[90m${`\x1b[${LEFT + 2}G│\n`.repeat(ROWS + 1)}\x1b[${LEFT + 2}G│`]);
draw(LEFT + 4, 'Its terminal', ['$'], 0);
/** @type {string[]} */
const log = [];
for (const [tool, args] of CALLS) {
  log.push(...wrap(`→ ${tool} ${Object.values(args)[0]}`, 96));
  draw(2, 'The agent', log.slice(-ROWS), 0.7);
  const { text, isError } = await server.call(tool, args);
  if (isError) throw new Error(text);
  log.push(...wrap(text.slice(text.lastIndexOf('\n') + 1).replace(`, in ${scratch}`, ''), 37), '');
  const screen = await server.call('takeScreenshot', { format: 'ansi' });
  draw(LEFT + 4, 'Its terminal', JSON.parse(screen.text).content.split('\n'), 0);
  draw(2, 'The agent', log.slice(-ROWS), 1.6);
}
await server.close();

const [file, gif] = [path.join(scratch, 'demo.cast'), path.join(root, 'docs', 'images', 'demo.gif')];
fs.writeFileSync(file, cast.map((line) => `${JSON.stringify(line)}\n`).join(''));
await render(file, gif);
if (fs.statSync(gif).size > MAX_BYTES) throw new Error(`${gif} is over ${MAX_BYTES} bytes. Show fewer calls.`);

// What a program printed is in the reply, or can be read later.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { startServer, tempDir, until } from '../support/server.mjs';

const TOOLS = ['persistent_shell', 'execute_command'];
const ESC = '\x1b';
/** Noise after which a word must still stand by itself. */
const NOISE = [
  ...[' ', '\t', '\n', '\r\n', '\r\r\n', '\0', '\x01', '\x0b', '\x0c', '\x1a', '\x1f', '\x7f', '\n\x07', ' \x0e\x0f', '\r: gone\n'],
  ...[' \xff ', ' \xe6\x97 ', '\xc2\x85', ' \x9b ', ' \xf0\n'],
  ...['[31m', '[m', '[K', '(B', '[?25l', ']0;title\x07', `]8;;x${ESC}\\`, `Pq${ESC}\\`].map((it) => ` ${ESC}${it}`),
  ...['', '[', '[1;', '[?', '(', ']', ']0;', 'P', '_', '^', 'X'].flatMap((it) => [` ${ESC}${it}\n`, ` ${ESC}${it} `]),
];

/** Random output, and the words in it that were no passing state of a progress line. */
function sample(seed) {
  const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
  // With no q, since `ESC [ q` with a space is a whole sequence.
  const word = () => Array.from({ length: 8 }, () => 'abcdefghijklmnoprstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'[random(51)]).join('');
  const words = Array.from({ length: 1500 }, word);
  const progress = (it) => `\n${[5, 50, 100].map((share) => `\rpassing ${share}%`).join('')}\r${ESC}[K${it}\n`;
  // More rows than the screen has, and then an erase that reaches for more still.
  const erases = [`${ESC}[99A${ESC}[J`, `${ESC}[A${ESC}[2K`.repeat(70), `${ESC}[F${ESC}[J`.repeat(70), `${ESC}8${ESC}[J`];
  const scrolled = (it) => `\n${ESC}7${it}\n${'frame\n'.repeat(45)}${erases[random(erases.length)]}\n`;
  const noisy = (it) => (random(40) === 0 ? progress(it) : it + NOISE[random(NOISE.length)]);
  const write = (it) => (random(75) === 0 ? scrolled(it) : noisy(it));
  return { words, text: words.map(write).join('') };
}

test('every word of random, broken output can be read, through both running tools', async (t) => {
  const cwd = tempDir(t);
  const { call } = await startServer(t, { cwd });
  for (let seed = 1; seed <= Number(process.env.SEEDS ?? 5); seed++) {
    const { words, text } = sample(seed);
    fs.writeFileSync(path.join(cwd, 'out'), text, 'latin1');
    for (const tool of TOOLS) {
      const { output, meta } = await call(tool, { command: 'cat out' });
      const rest = await call('read_output', { session_id: meta.session_id, from_line: 1, max_chars: 100_000 });
      const shown = new Set(`${output} ${rest.output}`.split(/\W+/));
      const lost = words.filter((it) => !shown.has(it)).map((it) => text.substr(text.indexOf(it) - 24, 56));
      assert.deepEqual(lost, [], `${tool}, seed ${seed}`);
      assert.ok(!shown.has('passing'), `${tool}, seed ${seed}`);
    }
  }
});

test('a script with CRLF line ends gets its whole message, and a reprinted screen comes once', async (t) => {
  const { call } = await startServer(t, { files: { 'deploy.sh': 'set -o pipefail\r\ncd app\r\n' } });
  for (const tool of TOOLS) {
    const { output } = await call(tool, { command: 'bash deploy.sh' });
    assert.match(output, /set: pipefail\n: invalid option name\n.*cd: .*app/, tool);
    const command = String.raw`for n in $(seq 3 3 60); do printf '\033[2J\033[3J\033[H'; seq -f 'line %g' $n; done`;
    assert.equal((await call(tool, { command })).output, Array.from({ length: 60 }, (_, n) => `line ${n + 1}`).join('\n'), tool);
  }
});

test('a wait shows its matching line, or only that with its context', async (t) => {
  const { call, run } = await startServer(t);
  const command = 'seq 3000; echo "ready on 80"; seq 3000';
  const line = /\[… the match, at line 3001: …\]\nready on 80$/m;
  const cut = await call('execute_command', { command });
  await run(`${command}; read`);
  for (const id of ['default', cut.meta.session_id]) {
    const whole = await call('wait_for', { session_id: id, text: 'ready on' });
    assert.match(whole.output, line, id);
    assert.ok(Buffer.byteLength(whole.text) <= 8000);
    assert.equal((await call('wait_for', { session_id: id, text: 'ready on', context: 1 })).output, '3000- 3000\n3001: ready on 80\n3002- 1');
  }
  const filler = 'some\nfiller\n'.repeat(2000);
  fs.writeFileSync(path.join(cut.meta.cwd, 'log'), `${filler}up at 80\n${filler}`);
  assert.match((await run('cat log', { session_id: 'other', until: 'up at' })).output, /^up at 80$/m);
  assert.ok((await call('wait_for', { context: 1 })).isError);
});

test('with --record, the command after a limit starts another file', async (t) => {
  for (const flag of ['--inactivity-timeout', '--max-duration']) {
    const dir = tempDir(t);
    const { run } = await startServer(t, { args: ['--record', '--record-dir', dir, flag, '0.5'] });
    const casts = () => fs.readdirSync(dir).sort().map((name) => fs.readFileSync(path.join(dir, name), 'utf8'));
    // The limit is a time, so time is the condition.
    await run('sleep 0.8');
    await run('echo later-$((6 * 7))');
    await until(() => casts().slice(1).some((it) => it.includes('later-42')));
  }
});

// The data and exit events.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import xterm from '@xterm/headless';
import { open, script } from '../support/library.mjs';
import { tempDir, until } from '../support/server.mjs';

function collect(term) {
  const chunks = [];
  term.on('data', (text) => chunks.push(text));
  return chunks;
}

/** What another emulator shows after `chunks`. */
async function replay(term, chunks) {
  const other = new xterm.Terminal({ ...term.screen().dimensions, allowProposedApi: true });
  await new Promise((resolve) => other.write(chunks.join(''), resolve));
  const { active } = other.buffer;
  const rows = Array.from({ length: other.rows }, (_, y) => active.getLine(active.baseY + y).translateToString());
  return rows.map((row) => row.trimEnd()).join('\n').trimEnd();
}

test('data begins with the screen as it stands, and exit follows the last of it', async (t) => {
  const term = await open(t, { command: 'echo before; read x; seq 1 20000; exit 3' });
  await term.waitFor('before');
  const chunks = collect(term);
  const exit = new Promise((resolve) => term.on('exit', (code) => resolve([code, chunks.join('')])));
  await term.send('', { timeoutMs: 0 });
  const [code, text] = await exit;
  assert.equal(code, 3);
  assert.match(text, /before/);
  assert.ok(text.endsWith(Array.from({ length: 20000 }, (_, index) => `${index + 1}\r\n`).join('')));
  assert.equal(await replay(term, chunks), term.screen().content);
});

test('a character that is printed in two parts comes whole', async (t) => {
  const term = await open(t, { command: String.raw`read -s x; printf 'a\360\237'; read -s x; printf '\230\200\377b\346'` });
  await term.waitFor();
  const chunks = collect(term);
  const exit = once(term, 'exit');
  await term.send('', { timeoutMs: 0 });
  await until(() => chunks.join('').endsWith('a'));
  await term.send('', { timeoutMs: 0 });
  await exit;
  assert.match(chunks.join(''), /a😀\ufffdb\ufffd$/u);
});

test('a listener that blocks stops neither the program nor screen(), and skips to a repaint', async (t) => {
  const cwd = tempDir(t);
  const flood = String.raw`yes "$(printf '%099d' 0)" | head -c 12000000`;
  const term = await open(t, { cwd, command: `read -s x; ${flood}; echo the end; touch done; read x` });
  await term.waitFor();
  const chunks = collect(term);
  const nap = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  term.once('data', () => {
    void term.send('', { timeoutMs: 0 });
    while (!(fs.existsSync(path.join(cwd, 'done')) && term.screen().content.endsWith('the end'))) nap();
  });
  await until(() => chunks.length > 1);
  assert.ok(chunks[1].startsWith('\x18\x1bc'));
  assert.ok(chunks.join('').length < 100_000);
  assert.equal(await replay(term, chunks), term.screen().content);
});

test('a loop of once() misses nothing', async (t) => {
  const term = await open(t, { command: 'read -s x; for i in $(seq 1 300); do /bin/echo $i; done; read x' });
  await term.waitFor();
  await once(term, 'data');
  void term.send('', { timeoutMs: 0 });
  let text = '';
  while (!text.endsWith('300\r\n')) text += (await once(term, 'data'))[0];
  assert.equal(text, Array.from({ length: 300 }, (_, index) => `${index + 1}\r\n`).join(''));
});

test('exit comes before close resolves, and to a listener that came late', async (t) => {
  const closeOne = async () => {
    const closed = await open(t);
    const codes = [];
    closed.removeAllListeners().on('exit', (code) => codes.push(code));
    await closed.close();
    assert.equal(codes.length, 1);
    assert.ok(codes[0] > 128);
  };
  await Promise.all(Array.from({ length: 20 }, closeOne));

  const ended = await open(t, { command: 'exit 5' });
  await ended.waitFor();
  assert.deepEqual(await once(ended, 'exit'), [5]);
});

test("a listener's error is uncaught, and later events still come", async (t) => {
  const { stdout } = await script(
    t,
    `process.on('uncaughtException', (error) => console.log(error.message));
     const term = await Terminal.open({ command: 'read x; exit 4' });
     term.once('data', () => { term.send(''); throw new Error('from the listener'); });
     term.on('exit', console.log);`,
  );
  assert.equal(stdout, 'from the listener\n4\n');
});

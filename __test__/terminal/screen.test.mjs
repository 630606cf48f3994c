// The screen, through the server and a real PTY, against xterm.js.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { generate, screenOf, stylesOf, xterm } from '../fixtures/screens/reference.mjs';
import { root } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';

/** Set SCREEN_SEEDS for a longer search. */
const SEEDS = Number(process.env.SCREEN_SEEDS ?? 200);

/** Prints `bytes` on a fresh terminal, and gives the screenshot in each of `formats`. */
async function show(server, { cols, rows }, bytes, formats) {
  const session = { session_id: 'shown' };
  fs.writeFileSync(path.join(server.cwd, 'bytes'), bytes);
  const created = await server.call('session_manager', {
    ...session,
    action: 'create',
    command: 'stty raw -echo; cat bytes',
    shell: 'sh',
    cols,
    rows,
  });
  assert.equal(created.isError, false, created.text);
  const ended = await server.call('wait_for', { ...session, timeout: 60 });
  assert.equal(ended.meta.state, 'ended', ended.text);
  const shots = [];
  for (const format of formats) shots.push(await server.call('takeScreenshot', { ...session, format }));
  await server.call('session_manager', { ...session, action: 'close' });
  return shots;
}

function textAndCursor(shot) {
  const { content, cursor } = JSON.parse(shot.text);
  return { content, cursor };
}

for (const file of ['screens.jsonl', 'programs.jsonl']) {
  test(`every stream in ${file} gives its screen`, async (t) => {
    const server = await startServer(t);
    const lines = fs.readFileSync(path.join(root, '__test__/fixtures/screens', file), 'utf8').trim().split('\n');
    for (const { name, bytes_base64, screen, cursor, ...size } of lines.map((line) => JSON.parse(line))) {
      const [shot] = await show(server, size, Buffer.from(bytes_base64, 'base64'), ['text']);
      assert.deepEqual({ name, ...textAndCursor(shot) }, { name, content: screen.join('\n').trimEnd(), cursor });
    }
  });
}

test('generated streams give the text, cursor and styles that xterm.js shows', async (t) => {
  const server = await startServer(t);
  for (let seed = 0; seed < SEEDS; seed++) {
    const { parts, ...size } = generate(seed);
    const stream = `seed ${seed}, ${size.cols}x${size.rows}: ${JSON.stringify(parts)}`;
    const reference = await xterm(size, parts.join(''));
    const [text, ansi] = await show(server, size, parts.join(''), ['text', 'ansi']);
    assert.deepEqual({ stream, ...textAndCursor(text) }, { stream, ...screenOf(reference) });
    const redrawn = await xterm(size, JSON.parse(ansi.text).content.replaceAll('\n', '\r\n'));
    assert.deepEqual({ stream, styles: stylesOf(redrawn) }, { stream, styles: stylesOf(reference) });
  }
});

test('screenshots come as a PNG image, as SVG, and with what is highlighted', async (t) => {
  const server = await startServer(t);
  const [text, png, svg] = await show(server, { cols: 20, rows: 4 }, 'one\r\n\x1b[7m<two>\x1b[m', ['text', 'png', 'svg']);
  assert.deepEqual(JSON.parse(text.text).highlighted, [{ x: 0, y: 1, text: '<two>' }]);
  const image = png.content.find((part) => part.type === 'image');
  const file = Buffer.from(image.data, 'base64');
  assert.deepEqual([image.mimeType, file.readUInt32BE(16), file.readUInt32BE(20)], ['image/png', 200, 80]);
  assert.match(svg.text, /^<svg .*>&lt;two&gt;<\/text>/s);
});

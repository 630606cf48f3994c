// render(), and `terminal-mcp render`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { render } from 'terminal-mcp';
import { node } from '../support/library.mjs';
import { bin, tempDir } from '../support/server.mjs';

const CAST = '{"version":2,"width":20,"height":5,"idle_time_limit":2}\n[0,"o","a"]\n[1,"r","30x4"]\n[60,"o","b"]\n';

/** The width and height, and each frame's hundredths of a second. */
function read(file) {
  const gif = fs.readFileSync(file);
  const delays = [...gif.toString('latin1').matchAll(/!\xf9.{5}\0,/gs)].map(({ index }) => gif.readUInt16LE(index + 4));
  return [gif.readUInt16LE(6), gif.readUInt16LE(8), delays];
}

test('a GIF keeps the timing and the idle limit, and has room for every size', async (t) => {
  const cwd = tempDir(t, { 'a.cast': CAST });
  await render(path.join(cwd, 'a.cast'), path.join(cwd, 'a.gif'));
  assert.deepEqual(read(path.join(cwd, 'a.gif')), [300, 100, [100, 200, 200]]);
  const { code, stderr } = await node(t, [bin, 'render', 'a.cast', 'a.gif', '--speed', '2'], { cwd });
  assert.deepEqual([code, stderr, read(path.join(cwd, 'a.gif'))], [0, '', [300, 100, [50, 100, 200]]]);
});

test('a damaged recording names its line, and no file is changed', async (t) => {
  const files = { 'a.cast': `${CAST}[61,o]\n`, 'a.gif': 'old', 'b.cast': `${CAST}[61,"r","0x0"]\n` };
  const dir = tempDir(t, files);
  const [a, gif, b] = Object.keys(files).map((name) => path.join(dir, name));
  await assert.rejects(render(a, gif), { code: 'INVALID_ARGUMENT', message: /line 5: it is not valid JSON/ });
  await assert.rejects(render(b, gif), /line 5: it must give a width and a height/);
  await assert.rejects(render(a, b), /must end in \.gif/);
  assert.deepEqual(Object.fromEntries(fs.readdirSync(dir).map((name) => [name, fs.readFileSync(path.join(dir, name), 'utf8')])), files);
});

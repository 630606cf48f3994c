// Screens told as their changes, with the cursor and the selection.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';

const TEXT = Array.from({ length: 300 }, (_, n) => `line ${n} of a file that is wide enough to cost something`).join('\n');

/** What a client knows of the screen after a reply. */
function apply(rows, { output, meta }) {
  if (!meta.changes) return output.split('\n');
  const next = [...rows];
  for (const line of output.split('\n').filter((it) => it !== 'unchanged')) {
    const [, first, last, to] = line.match(/^\[rows (\d+)-(\d+) moved to (\d+)-\d+\]$/)?.map(Number) ?? [];
    if (first === undefined) next[parseInt(line)] = line.replace(/^\d+: ?/, '');
    for (let y = first; y <= last; y++) next[to + y - first] = rows[y];
  }
  return next;
}

test('changes applied to the last screen give the real one, in vim', needs('vim'), async (t) => {
  const server = await startServer(t, { files: { file: TEXT } });
  let rows = apply([], await server.run('vim -u NONE -N -n file'));
  const keys = ['j', 'Ctrl+E', 'Ctrl+Y', 'Ctrl+D', 'Ctrl+U', 'd d', 'p', 'x', 'u', 'G', 'g g', 'J', '9 j', 'z z'];
  let [seed, changed] = [1, 0];
  for (let step = 0; step < 40; step++) {
    seed = (seed * 48271) % 2147483647;
    const reply = await server.press(keys[seed % keys.length], { show: 'changes' });
    changed += reply.meta.changes;
    rows = apply(rows, reply);
    const { content, cursor } = await server.json('takeScreenshot');
    assert.equal(Array.from(rows, (row) => row ?? '').join('\n').trimEnd(), content, `step ${step}`);
    assert.ok(reply.footer.includes(`cursor x ${cursor.x}, y ${cursor.y}`), reply.footer);
    // After the screenshot, the next screen is whole.
    const whole = await server.call('wait_for', { show: 'changes' });
    assert.deepEqual([whole.meta.changes, whole.output], [false, content]);
  }
  assert.ok(changed > 20);
});

test('a scroll costs its new rows, and a screen is whole when in doubt', needs('less'), async (t) => {
  const server = await startServer(t, { files: { file: TEXT } });
  const press = (key) => server.press(key, { show: 'changes' });
  await server.run('less file');
  await press('j');
  assert.equal((await press('j')).output, `[rows 1-38 moved to 0-37]\n38: ${TEXT.split('\n')[40]}`);
  assert.equal((await server.call('wait_for', { show: 'changes' })).output, 'unchanged');
  assert.equal((await server.press('j')).meta.changes, false);
  await server.client.notification({ method: 'notifications/cancelled', params: { requestId: 1 } });
  await server.client.ping();
  assert.equal((await press('j')).meta.changes, false);
  await server.call('wait_for', { max_chars: 100 });
  assert.equal((await press('j')).meta.changes, false);
});

test('the last line names the selected row of a menu', needs('whiptail'), async (t) => {
  const server = await startServer(t);
  assert.match((await server.run('whiptail --menu Pick 15 40 3 a Apple b Banana c Cherry')).footer, /selected "[^"]*Apple/);
  const { footer } = await server.press('ArrowDown');
  assert.match(footer, /selected .*Banana/);
  assert.doesNotMatch(footer, /Apple/);
});

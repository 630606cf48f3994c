// terminal-mcp play
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../support/programs.mjs';
import { bin, startServer, tempDir } from '../support/server.mjs';

const play = (...args) => spawnSync(process.execPath, [bin, 'play', ...args], { encoding: 'utf8', timeout: 60_000 });
const cast = (header, ...events) =>
  [{ version: 2, width: 80, height: 24, ...header }, ...events].map((line) => `${JSON.stringify(line)}\n`).join('');
const file = (t, content) => path.join(tempDir(t, { 'a.cast': content }), 'a.cast');

test('a recording made by version 1.0.0 plays', () => {
  const { status, stdout } = play(path.join(root, '__test__', 'fixtures', 'recording-1.0.0.cast'));
  assert.equal(status, 0);
  assert.match(stdout, /\x1b\[32mgrün 日本\x1b\[m\r\n[^]*1\r\n2\r\n3\r\n/);
});

test('idle_time_limit cuts a pause of a day, and a cut last line is passed over', (t) => {
  const content = cast({ idle_time_limit: 0.05 }, [0, 'o', 'a'], [1, 'i', 'x'], [86_400, 'o', 'b\r\n']);
  const { status, stdout, stderr } = play(file(t, `${content}[86401,"o","c`));
  assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: 'ab\r\n', stderr: '' });
});

test('a broken line or a missing file is named', (t) => {
  const broken = play(file(t, `${cast({}, [0, 'o', 'a'])}oops\n`));
  assert.notEqual(broken.status, 0);
  assert.match(broken.stderr, /a\.cast, line 3: it is not valid JSON/);
  assert.match(play(path.join(tempDir(t), 'none.cast')).stderr, /Could not read .*none\.cast: No such file/);
});

const takeOver = '\x1b[?1049h\x1b[?25l\x1b[?1000;1004h\x1b[2;5r\x1b[7m\x1b[c\x1b[6n\x1b]11;?\x07INSIDE\x1b(0';

for (const [how, events, keys, stdin = ''] of [
  ['at its end', [], undefined],
  ['at Ctrl+C', [[86_400, 'o', 'never']], 'x y Ctrl+C'],
  ['at Ctrl+C with no keyboard', [[86_400, 'o', 'never']], 'Ctrl+C', '</dev/null'],
]) {
  test(`${how} it leaves the terminal as it was, with nothing typed at the prompt`, async (t) => {
    const server = await startServer(t, { files: { 'a.cast': cast({}, [0, 'o', takeOver], ...events) } });
    const { output: settings } = await server.run("PS1='> '; stty -g");
    await server.send(`node ${bin} play a.cast ${stdin}; echo "status $?"`, { timeout: 0 });
    if (keys) {
      await server.call('wait_for', { text: 'INSIDE' });
      await server.press(keys);
    }
    await server.call('wait_for', { regex: 'status 0\\s+^>' });
    // Typed, since a command that is run would clear away what lies at the prompt.
    await server.send('seq 50; stty -g');
    const { content, highlighted } = await server.json('takeScreenshot');
    assert.deepEqual(content.split('\n').slice(-4).map((row) => row.trim()), ['49', '50', settings, '>']);
    assert.deepEqual([content.split('\n').length, highlighted], [40, []]);
    assert.ok((await server.call('send_mouse', { action: 'click', x: 0, y: 0 })).isError);
  });
}

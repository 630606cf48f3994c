// What a recording holds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { readCast, replay } from '../support/casts.mjs';
import { find, needs } from '../support/programs.mjs';
import { bin, defer, isolatedEnv, startServer, tempDir, tools, until } from '../support/server.mjs';

/** Waits for the last prompt to be drawn, then holds the file to the session's screen. */
async function assertReplaysToScreen(server, file) {
  let screens;
  const agree = async () => {
    const { content, cursor, dimensions } = await server.json('takeScreenshot');
    screens = [await replay(readCast(file)), { content: content.replace(/ +$/gm, '').trimEnd(), cursor, dimensions }];
    return isDeepStrictEqual(...screens);
  };
  await until(agree).catch(() => {});
  assert.deepEqual(...screens);
  return screens[0];
}

test('the replies, the name, the mode and the header', async (t) => {
  const server = await startServer(t);
  const started = await server.json('startRecording');
  const { recordingId, path: file } = started;
  assert.deepEqual(started, { recordingId, path: file, format: 'v2', mode: 'always', maxDuration: 3600, inactivityTimeout: 600 });
  assert.equal(path.dirname(file), path.join(server.env.HOME, '.local/state/terminal-mcp/recordings'));
  assert.match(path.basename(file), /^\d{8}_\d{6}\.cast$/);
  await server.run('echo hi');

  const { durationMs, ...summary } = await server.json('stopRecording', { recordingId });
  const { size, mode } = fs.statSync(file);
  assert.deepEqual(summary, { recordingId, path: file, bytesWritten: size, saved: true, mode: 'always', stopReason: 'explicit' });
  assert.equal(mode & 0o777, 0o600);
  const { header, events } = readCast(file);
  assert.deepEqual([header.version, header.width, header.height, header.idle_time_limit], [2, 120, 40, 2]);
  assert.ok(Number.isInteger(header.timestamp));
  const times = events.map(([time]) => time);
  assert.deepEqual(times, times.toSorted((a, b) => a - b));
  assert.ok(times.at(-1) * 1000 <= durationMs + 1);
});

test('each command is a marker, and neither keys nor a password are kept', async (t) => {
  const server = await startServer(t);
  const { recordingId, path: file } = await server.json('startRecording');
  await server.run('echo one');
  await server.run('read -s secret; echo ${#secret}');
  await server.send('hunter2');
  await server.send('echo typed');
  await server.run('echo two\necho three');
  await server.json('stopRecording', { recordingId });
  const cast = readCast(file);
  assert.deepEqual(cast.data('m'), ['echo one', 'read -s secret; echo ${#secret}', 'echo typed', 'echo two…']);
  assert.deepEqual(cast.data('i'), []);
  assert.match(cast.output, /7\r\n/);
  assert.doesNotMatch(fs.readFileSync(file, 'utf8'), /hunter2/);
});

test('it replays to the last screen, with a character split across reads and after a resize', async (t) => {
  const server = await startServer(t);
  await server.run('echo before');
  const { path: file } = await server.json('startRecording');
  // The second half of 日 is printed only once the first has been read.
  await server.run(String.raw`printf '\346\227'; read -s; printf '\245\033[31m本\033[m\n'`);
  await server.send('');
  await server.call('session_manager', { action: 'resize', session_id: 'default', cols: 100, rows: 20 });
  await server.run("printf '%0150d\\n' 7");
  const { content } = await assertReplaysToScreen(server, file);
  assert.match(content, /^before$[^]*^日本$[^]*^0{100}\n0{49}7$/m);
  assert.deepEqual(readCast(file).data('r'), ['100x20']);
});

test('it replays to the last screen when it began in the middle of vim', needs('vim'), async (t) => {
  const server = await startServer(t, { files: { 'a.txt': 'first\nsecond\n' } });
  await server.run('echo underneath');
  await server.run('vim -u NONE -N -n a.txt');
  await server.call('wait_for', { text: 'second' });
  const { path: file } = await server.json('startRecording');
  await server.type('jAry');
  assert.match((await assertReplaysToScreen(server, file)).content, /^first\nsecondry\n~/);
  await server.press('Escape');
  await server.send(':q!');
  await server.call('wait_for', { text: 'secondry', gone: true });
  assert.match((await assertReplaysToScreen(server, file)).content, /^underneath$/m);
});

test('the real asciinema plays it', needs('asciinema'), async (t) => {
  const server = await startServer(t);
  const { recordingId, path: file } = await server.json('startRecording');
  await server.call('session_manager', { action: 'resize', session_id: 'default', cols: 90, rows: 30 });
  await server.run('echo 日本 $((6 * 7))');
  await server.json('stopRecording', { recordingId });
  // It wants a terminal, so it runs in another session.
  await server.run(`${find('asciinema')} play --speed 100 ${file}; echo "status $?"`, { session_id: 'player' });
  assert.ok((await server.call('wait_for', { session_id: 'player', regex: 'status 0' })).meta.matched);
  assert.match((await server.call('getContent', { session_id: 'player' })).output, /^日本 42$/m);
});

test('after SIGKILL of the server the file holds all that was printed', async (t) => {
  const server = await startServer(t);
  const { path: file } = await server.json('startRecording');
  await server.run('seq 3000');
  process.kill(server.pid, 'SIGKILL');
  await new Promise((resolve) => (server.client.onclose = resolve));
  assert.match((await replay(readCast(file))).content, /^2999\n3000$/m);
});

test('several at once, on one session and on two, keep apart', async (t) => {
  const server = await startServer(t);
  await Promise.all(['a', 'b'].map((session_id) => server.run('true', { session_id })));
  const all = await Promise.all(['a', 'a', 'b'].map((session_id) => server.json('startRecording', { session_id })));
  assert.equal(new Set(all.flatMap(({ recordingId, path }) => [recordingId, path])).size, 6);
  await server.run('echo a1', { session_id: 'a' });
  await server.json('stopRecording', { recordingId: all[0].recordingId });
  await server.run('echo a2', { session_id: 'a' });
  await server.run('echo b1', { session_id: 'b' });
  assert.deepEqual(all.map(({ path }) => readCast(path).data('m')), [['echo a1'], ['echo a1', 'echo a2'], ['echo b1']]);
});

test('a folder that cannot be written is refused, and the session goes on', async (t) => {
  const server = await startServer(t, { files: { taken: '' } });
  const reply = await server.call('startRecording', { outputDir: path.join(server.cwd, 'taken', 'casts') });
  assert.ok(reply.isError);
  assert.match(reply.text, /Could not record in .*taken\/casts: Not a directory.*outputDir/);

  const always = await startServer(t, { args: ['--record', '--record-dir', path.join(server.cwd, 'taken')] });
  const first = await always.run('echo alive');
  assert.equal(first.output, 'alive');
  assert.match(first.footer, /not recorded.*taken/);
});

/** A command that runs its arguments with a disk of 64 KB on `$0`, seen by them alone. */
const smallDisk = ['unshare', '--map-root-user', '--mount', 'sh', '-c', 'mount -t tmpfs -o size=64k none "$0" && exec "$@"'];

test('a full disk ends the recording at a whole line, and not the session', { skip: process.platform !== 'linux', ...needs('unshare') }, async (t) => {
  const disk = tempDir(t);
  const [command, ...args] = [...smallDisk, disk, process.execPath, bin];
  const client = new Client({ name: 'test', version: '0' });
  defer(t, () => client.close());
  await client.connect(new StdioClientTransport({ command, args, cwd: tempDir(t), env: isolatedEnv(t) }));
  const server = tools(client);

  const { recordingId, path: file } = await server.json('startRecording', { outputDir: disk });
  const flood = await server.run('seq 50000');
  assert.equal(flood.meta.exit_code, 0);
  assert.match(flood.footer, /recording ended.*no space left on device/);
  const copy = path.join(tempDir(t), 'copy.cast');
  assert.doesNotMatch((await server.run(`cp ${file} ${copy}`)).footer, /recording/);

  const summary = await server.json('stopRecording', { recordingId });
  assert.match(summary.error, /No space left on device/);
  assert.deepEqual([summary.saved, summary.bytesWritten], [true, fs.statSync(copy).size]);
  assert.deepEqual(readCast(copy).data('m'), ['seq 50000']);
});

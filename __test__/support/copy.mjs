// What the tests of copying share.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { tempDir } from './server.mjs';

export const upload = (server, local, remote, args, options) =>
  server.call('copy_file', { direction: 'upload', local, remote, ...args }, options);
export const download = (server, remote, local, args, options) =>
  server.call('copy_file', { direction: 'download', local, remote, ...args }, options);

/** A file of `size` random bytes in a folder of its own. */
export function randomFile(t, size) {
  const file = path.join(tempDir(t), 'data');
  fs.writeFileSync(file, randomBytes(size));
  fs.chmodSync(file, 0o751);
  return file;
}

export function copied(reply, size) {
  assert.ok(!reply.isError, reply.text);
  assert.equal(reply.meta.bytes, size, reply.text);
  assert.equal(reply.output, '');
}

export function assertSame(copy, original) {
  assert.ok(fs.readFileSync(copy).equals(fs.readFileSync(original)), `${copy} differs`);
  assert.equal(fs.statSync(copy).mode, fs.statSync(original).mode);
}

/** Copies a new file to `name` in `dir`, which the shell knows as `known`, and back. Nothing else may appear. */
export async function roundTrip(t, server, { size = 70_000, dir = tempDir(t), known = `${dir}/`, name = 'copy' } = {}) {
  const original = randomFile(t, size);
  const before = fs.readdirSync(dir);
  copied(await upload(server, original, known + name), size);
  assertSame(path.join(dir, name), original);
  assert.deepEqual(fs.readdirSync(dir).sort(), [...before, name].sort());
  copied(await download(server, known + name, `${original}.back`), size);
  assertSame(`${original}.back`, original);
  assert.deepEqual(fs.readdirSync(path.dirname(original)), ['data', 'data.back']);
}

/** Asserts that no run of base64 is on the screen, in its history or in any command's output. */
export async function assertNothingShown(server, ...replies) {
  const shown = [await server.call('getContent'), await server.call('read_output', { search: '.', all_commands: true }), ...replies];
  for (const { text } of shown) assert.doesNotMatch(text, /[A-Za-z0-9+]{24}|not found|Unknown command/);
}

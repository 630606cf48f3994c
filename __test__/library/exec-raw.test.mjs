// exec() with `raw: true` gives exactly what was printed.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { exec } from 'terminal-mcp';
import '../support/library.mjs';
import { needs } from '../support/programs.mjs';
import { tempDir } from '../support/server.mjs';

const raw = true;

const TEXTS = {
  'CR and NUL': 'a\r\nb\0c',
  'escape codes': '\x1b[31mred\x1b[0m\x1b]0;title\x07\x1b[2K\x1b[?1049h',
  'a progress bar and backspaces': '10%\r100%\nab\b\bc',
  'blanks at the ends': '\n\n\tone  \n\n',
  'a byte order mark': '\uFEFFtext',
  'characters that are split between reads': '日本語é\r\0'.repeat(100_000),
};

for (const [name, text] of Object.entries(TEXTS)) {
  test(`both streams keep ${name}`, async (t) => {
    const { stdout, stderr, exitCode } = await exec('cat text; cat text >&2', { cwd: tempDir(t, { text }), raw });
    assert.equal(exitCode, 0);
    assert.ok(stdout === text, JSON.stringify(stdout.slice(0, 100)));
    assert.ok(stderr === text, JSON.stringify(stderr.slice(0, 100)));
  });
}

test('the names from git ls-files -z can be split', needs('git'), async (t) => {
  const names = ['a b', 'line\nbreak', 'return\r'];
  const cwd = tempDir(t, Object.fromEntries(names.map((name) => [name, ''])));
  execFileSync('git', ['init', '-q'], { cwd, stdio: 'ignore' });
  const { stdout } = await exec('git ls-files -z --others', { cwd, raw });
  assert.deepEqual(stdout.split('\0'), [...names, '']);
});

test('without it, the text is as a person would read it', async () => {
  for (const options of [{}, { raw: false }]) {
    assert.equal((await exec(String.raw`printf 'a\r\nb\0c'`, options)).stdout, 'a\nb c');
  }
});

test('it must be a boolean', async () => {
  await assert.rejects(exec('true', { raw: 'yes' }), { code: 'INVALID_ARGUMENT', message: /raw must be/ });
});

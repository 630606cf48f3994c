// waitFor(RegExp) against JavaScript's own engine.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../support/library.mjs';

const TEXTS = ['abc 123', '٣ é', 'a{b} <c> [d] x-y', 'A\tB\nsecond', '&~^ 😀 /\\', 'no\u00a0break', 'ééK'];

/* eslint-disable no-useless-escape, no-empty-character-class -- the odd spellings are the subject */
const PATTERNS = [
  ...[/\d/, /^\D+$/, /^\w/, /^\W \W$/, /o\sb/, /^\S+$/, /\bK/, /\BK/, /é\b/, /[\d]/, /^[^\W]/, /[\D][\S]/],
  ...[/a{b}/, /a{1}b{1,}c{0,2}?/, /{/, /\<c\>/, /[[]d]/, /[a&&b]/, /[~~]/, /[\^]/, /[x\-]y/, /[\w-z]y/, /x[+--]y/],
  ...[/ABC/i, /ABC/, /abc/dg, /B.s/, /B.s/s, /B[^]s/, /[]/, /^second$/m, /\t/, /\cI/, /\x41/, /\u0041/, /[\b]/, /\0/],
  ...[/😀/, /\ud83d\ude00/, /\u{1F600}/u, /^\p{Nd} \p{Ll}$/u, /\p{L}/, /\/\\/, /\A/, /\z/, /(?<word>b|x)(?:c|-)/, /(?:)/],
  ...['[[a-c]--[ab]] 1', '[\\w&&\\d]', '[^[^a]]b'].map((source) => new RegExp(source, 'v')),
];

test('a RegExp matches what it matches in JavaScript, a line at a time', async (t) => {
  for (const text of TEXTS) {
    const term = await open(t, { command: 'printf %s "$TEXT"', env: { TEXT: text } });
    await term.waitFor();
    for (const regex of PATTERNS) {
      const expected = new RegExp(regex, `${regex.flags.replace('m', '')}m`).test(text) || 'ENDED';
      const found = await term.waitFor(regex).then(() => true, (error) => (error.code === 'ENDED' ? error.code : error));
      assert.equal(found, expected, `${regex} in ${JSON.stringify(text)}`);
    }
  }
});

test('what the engine cannot do is refused by name', async (t) => {
  const term = await open(t);
  for (const [regex, message] of [
    [/a(?=b)/, /lookahead/],
    [/(?<!a)b/, /lookbehind/],
    [/(a)\1/, /backreference/],
    [/(?<a>.)\k<a>/, /backreference/],
    [/a/y, /y flag/],
    [/\ud83d/, /surrogate/],
    [/(a{1000}){1000}/, /too large/],
  ]) {
    await assert.rejects(term.waitFor(regex), { code: 'INVALID_ARGUMENT', message });
  }
});

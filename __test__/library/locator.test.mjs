// Locators, waiting on a function, and typing slowly.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open, patient, script } from '../support/library.mjs';

/** It shows each read on its last row. `r` erases and slowly repaints, `g` drops a button, and `q` quits. */
const PROGRAM = String.raw`
  let [reads, buttons] = [[], '日本 \x1b[1;32mSave\x1b[m  Save'];
  const draw = () => process.stdout.write('\x1b[H\x1b[2J' + buttons + '\r\n' + '-'.repeat(37) + 'Wrapped\r\n' + reads.join(' '));
  process.stdin.setRawMode(true).setEncoding('utf8').on('data', (keys) => {
    if (keys === 'q') process.exit(3);
    if (keys === 'g') buttons = '';
    reads.push(keys.replaceAll('\x1b[<', '').replace('\r', '⏎'));
    if (keys !== 'r') return draw();
    process.stdout.write('\x1b[2J');
    for (const until = Date.now() + 150; Date.now() < until; );
    draw();
  });
  process.stdout.write('\x1b[?1003h\x1b[?1006h');
  draw();`;

async function start(t, options) {
  const term = await open(t, { command: process.execPath, args: ['-e', PROGRAM], cols: 40, rows: 8, ...options });
  await term.locator('Save').waitFor();
  return term;
}

for (const [kind, options] of Object.entries({ own: {}, kept: { keep: 'located', keepForMs: 60_000 } })) {
  test(`the mouse goes to the one match, or nowhere, in a terminal that is ${kind}`, async (t) => {
    const term = await start(t, options);
    const places = (locator) => locator.all().map(({ x, y, text, fg }) => [x, y, text, fg]);
    assert.deepEqual(places(term.locator(/Sa\w+|Wrapped/)), [[5, 0, 'Save', 2], [11, 0, 'Save', null], [37, 1, 'Wrapped', null]]);
    const both = /in 2 places.*\n {2}x 5, y 0: "Save" bold fg=green\n {2}x 11, y 0: "Save" plain\n/;
    await assert.rejects(term.locator('Save').click(), { code: 'INVALID_ARGUMENT', message: both });
    await assert.rejects(term.click({ text: 'Save' }), both);
    await term.locator('Save', { fg: 'green' }).hover();
    await term.locator('Save').nth(-1).click({ modifiers: ['Control', 'Shift'] });
    await term.locator(/^35;6;1M ?20;12;1M ?20;12;1m$/).waitFor();
    await term.locator('Wrapped').click();
    await term.locator('0;38;2M').waitFor();
    await term.click({ x: 0, y: 1, modifiers: ['Ctrl', 'Alt'] });
    await term.locator('24;1;2M').waitFor();
  });
}

test('a failure shows the nearest match as it really is, and the screen', async (t) => {
  const term = await start(t);
  const nearest = /The nearest match is at x 5, y 0: "Save" bold fg=green\. The screen shows:\n日本 Save/;
  for (const locator of [term.locator('Save', { fg: 'red' }), term.locator('saved'), term.locator(/SAVE/)]) {
    await assert.rejects(locator.waitFor({ timeoutMs: 0 }), { code: 'TIMEOUT', message: nearest });
  }
  assert.throws(() => term.locator('Save', { fg: 'grean' }), { code: 'INVALID_ARGUMENT', message: /"grean" is no colour/ });
  await assert.rejects(term.waitFor(async () => false), /cannot be async/);
  const never = assert.rejects(term.locator('Never').waitFor(), { code: 'ENDED' });
  await term.press('q');
  await never;
});

test('a half-drawn screen is not taken for one where the text has gone', async (t) => {
  const term = await start(t);
  const hidden = term.locator('Save').waitFor({ state: 'hidden' }).then(() => term.snapshot());
  const gone = term.waitFor(({ content }) => !content.includes('Save'));
  await term.press('r', patient);
  await term.press('g');
  assert.match(await hidden, /r g$/);
  assert.match((await gone).content, /r g$/);
});

test('delayMs types a key at a time, ahead of later calls, also under rules', async (t) => {
  const term = await start(t, { rules: { deny: ['never *'] } });
  const began = performance.now();
  await Promise.all([term.type('a🙂\x1b[<0Mb\r', { delayMs: 50, timeoutMs: 0 }), term.type('c')]);
  assert.ok(performance.now() - began >= 145);
  await term.locator(/^a ?🙂 ?0M ?b ?⏎ ?c$/).waitFor();
});

/** Like a program that limits its frame rate, it draws a key at once and again after a timer, and drops keys in between. */
const TWO_FRAMES = String.raw`
  let [count, isBusy] = [0, false];
  const draw = () => process.stdout.write('\x1b[?2026h\x1b[H\x1b[J' + (isBusy ? 'busy ' : 'done ') + count + '\x1b[?2026l');
  process.stdin.setRawMode(true).on('data', () => {
    if (isBusy) return;
    [count, isBusy] = [count + 1, true];
    // Set first, so that a stall between the two cannot lengthen the pause after the frame.
    setTimeout(() => ((isBusy = false), draw()), 60);
    draw();
  });
  process.stdout.write('\x1b[?1049h');
  draw();`;

for (const [kind, options] of Object.entries({ own: {}, kept: { keep: 'frames', keepForMs: 60_000 } })) {
  test(`only a wait can see the frame before a key's last, in a terminal that is ${kind}`, async (t) => {
    const term = await open(t, { command: process.execPath, args: ['-e', TWO_FRAMES], ...options });
    await term.waitFor('done 0');
    const { output, state } = await term.press('a', patient);
    assert.deepEqual([output, state], ['done 1', 'needs_input']);

    await term.locator('done 1').waitFor();
    const looks = [() => term.snapshot(), () => term.screen().content, () => term.screenshot(), () => term.locator(/\w+ \d/).all()[0].text];
    for (const [at, look] of looks.entries()) {
      await term.press('a');
      await term.press('a');
      await term.locator(`${3 + 2 * at}`).waitFor();
      assert.equal(await look(), `done ${3 + 2 * at}`);
    }
  });
}

test("a test runner's fake clock neither stops nor hurries a wait", async (t) => {
  const term = await start(t);
  let fake = 0;
  t.mock.method(performance, 'now', () => fake);
  await assert.rejects(term.locator('Never').waitFor({ timeoutMs: 50 }), { code: 'TIMEOUT' });
  const waiting = term.locator(/^z$/).waitFor();
  fake = 60_000;
  await term.press('z');
  await waiting;
});

test('a wait that outlasts its test is told when the terminal is closed', async (t) => {
  const { stderr } = await script(t, `
    const term = await Terminal.open({ command: 'echo Saving; cat' });
    term.locator('Saved').waitFor().catch(() => {});
    await term.locator('Never').waitFor({ timeoutMs: 1100 }).catch(() => {});
    await term.close();`);
  assert.match(stderr, /closed after \d+ ms of waiting for locator\('Saved'\) to be visible\. The nearest .*"Saving".*\nSaving/);
  assert.doesNotMatch(stderr, /Never/);
});

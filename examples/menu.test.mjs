// Testing a TUI with node:test: start it, press keys, and wait for what a person would see.
//
//   node --test examples/menu.test.mjs
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Terminal } from 'terminal-mcp';

async function openMenu(t) {
  const term = await Terminal.open({ command: 'node menu.mjs', cwd: new URL('.', import.meta.url), cols: 20, rows: 8 });
  t.after(() => term.close());
  await term.locator('Production').waitFor();
  return term;
}

test('the first item is selected, under a bold cyan heading', async (t) => {
  const term = await openMenu(t);
  assert.equal(
    term.snapshot({ styles: true }),
    `Deploy to
────────────────────
Development
Staging
Production
--- styles ---
x 0, y 0: "Deploy to" bold fg=cyan
x 0, y 2: "Development" inverse`,
  );
});

test('the arrows move the selection, and Enter takes it', async (t) => {
  const term = await openMenu(t);
  await term.press('ArrowUp', 'ArrowUp');
  await term.locator('Staging', { inverse: true }).waitFor();
  await term.press('Enter');
  await term.locator('Deploying to Staging').waitFor();
  assert.equal((await term.waitFor()).exitCode, 0);
});

test('the rule follows the width of the window', async (t) => {
  const term = await openMenu(t);
  await term.resize(30, 8);
  await term.locator(/^─{30}$/, { row: 1 }).waitFor();
});

// Outside programs that tests drive.
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Where .ci/run puts the programs that the system's packages lack. */
const tools = process.env.TERMINAL_MCP_TEST_TOOLS ?? '/opt/terminal-mcp-tools';

/** The path of a program, or undefined. */
export function find(name) {
  const folders = [...process.env.PATH.split(path.delimiter), '/usr/sbin', path.join(tools, 'bin')];
  return folders.map((folder) => path.resolve(folder, name)).find((file) => fs.existsSync(file));
}

/** Test options that skip by name when a program is missing. In CI that is a failure. */
export function needs(...names) {
  const missing = names.filter((name) => !find(name));
  if (missing.length === 0) return {};
  if (process.env.CI) throw new Error(`CI must install ${missing.join(', ')}`);
  return { skip: `needs ${missing.join(', ')}` };
}

/**
 * Like `describe`, but `body` gets the `test` to declare with, and a `skip` goes to each test. A skipped
 * `describe` never declares its tests, so a run would report none of them as skipped.
 */
export function suite(title, { skip, ...options }, body) {
  const skipped = (name) => test(name, { skip }, () => {});
  describe(title, options, () => body(skip ? skipped : test));
}

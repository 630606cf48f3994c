// index.d.ts against what the library really exports, takes and gives.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import * as library from 'terminal-mcp';
import { node, open, project } from '../support/library.mjs';
import { root } from '../support/programs.mjs';
import { tempDir } from '../support/server.mjs';

const required = createRequire(import.meta.url)('terminal-mcp');

/** The options that a call lists when it is given one that it does not know. */
const optionsOf = (call) => call({ unknown: 1 }).catch(({ message }) => /options are (.*)\./.exec(message)[1].split(', '));

test('import and require give the same things', () => {
  assert.deepEqual({ ...library }, { ...required, default: required });
});

test('the declared names are the real ones, in ESM and CommonJS', async (t) => {
  const { Terminal, exec, serve } = library;
  const term = await open(t);
  const recording = await term.record({ outputDir: tempDir(t) });
  const members = Object.getOwnPropertyNames(Terminal.prototype);
  const real = {
    'keyof typeof lib': Object.keys(required),
    'Exclude<keyof lib.Terminal, keyof EventEmitter | symbol>': members.filter(
      (name) => !(name in Object.getPrototypeOf(Terminal.prototype)),
    ),
    'keyof lib.OpenOptions': await optionsOf(Terminal.open),
    'keyof lib.ExecOptions': await optionsOf((options) => exec('true', options)),
    'keyof lib.ServeOptions': await optionsOf(serve),
    'keyof lib.RunOptions': await optionsOf((options) => term.run('true', options)),
    'keyof lib.ReadOptions': await optionsOf((options) => term.read(options)),
    'keyof lib.SendOptions': await optionsOf((options) => term.send('', options)),
    'keyof lib.WaitOptions': await optionsOf((options) => term.press('a', options)),
    'keyof lib.Condition': await optionsOf((options) => term.waitFor(options)),
    'keyof lib.PaceOptions': await optionsOf((options) => term.type('', options)),
    'keyof lib.LocatorOptions': await optionsOf(async (options) => term.locator('a', options)),
    'keyof lib.MouseOptions': await optionsOf((options) => term.locator('a').click(options)),
    'keyof lib.RecordOptions': await optionsOf((options) => term.record(options)),
    'Exclude<keyof lib.Recording, symbol>': Object.keys(recording),
  };
  const values = {
    Result: await term.run('true'),
    HistoryEntry: (await term.history())[0],
    Screen: term.screen(),
    Cell: term.cell(0, 0),
    ExecResult: await exec('true'),
    RecordingSummary: await recording.stop(),
  };
  // A literal is refused for a name too many as well as for one too few.
  const lines = [
    ...Object.entries(real).map(([type, names]) => [
      `Record<Exclude<${type}, 'default'>, 1>`,
      Object.fromEntries(names.map((name) => [name, 1])),
    ]),
    ...Object.entries(values).map(([type, value]) => [`lib.${type}`, value]),
  ].map(([type, value], index) => `export const value${index}: ${type} = ${JSON.stringify(value)};`);
  const source = `import type { EventEmitter } from 'node:events';\nimport * as lib from 'terminal-mcp';\n${lines.join('\n')}`;

  const cwd = project(t, { 'esm.mts': source, 'cjs.cts': source });
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--typeRoots', path.join(root, 'node_modules/@types')];
  const { stdout, code } = await node(t, [path.join(root, 'node_modules/typescript/bin/tsc'), ...flags, 'esm.mts', 'cjs.cts'], { cwd });
  assert.equal(code, 0, stdout);
});

test('the declared error codes are those of the core', () => {
  const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');
  const variants = /enum Code \{([^}]*)\}/.exec(read('crates/term/src/error.rs'))[1].match(/(?<=^ +)\w+(?=,$)/gm);
  const codes = variants.map((name) => name.replace(/(?<=.)[A-Z]/g, '_$&').toUpperCase());
  assert.deepEqual(read('index.d.ts').match(/(?<=\| ')[A-Z_]+(?=')/g), codes);
});

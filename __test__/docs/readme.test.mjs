// The README's examples are run, and the manual's links are followed.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { needs, root } from '../support/programs.mjs';
import { bin, defer, isolatedEnv, tempDir, tools } from '../support/server.mjs';

const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');
const block = (language) => read('README.md').match(new RegExp(`\`\`\`${language}\n([^]*?)\n\`\`\``))[1];

test('the client configuration starts a server that has the exchange', needs('python3'), async (t) => {
  const [env, cwd, binDir] = [isolatedEnv(t), tempDir(t), tempDir(t)];
  fs.symlinkSync(bin, path.join(binDir, 'terminal-mcp'));
  env.PATH += path.delimiter + binDir;
  const client = new Client({ name: 'test', version: '0' });
  defer(t, () => client.close());
  await client.connect(new StdioClientTransport({ ...JSON.parse(block('json')).mcpServers.terminal, env, cwd }));

  const general = (text) => text.replace(cwd, '/project').replace(/[\d.]+s\b/, 'a while');
  for (const step of block('text').split('\n\n')) {
    const [, tool, args, expected] = step.match(/^→ (\w+) (.*)\n([^]*)$/);
    const reply = await tools(client).call(tool, { timeout: 30, ...JSON.parse(args) });
    assert.equal(general(reply.text), general(expected));
  }
});

test('the library example prints what it says', needs('vim'), (t) => {
  const cwd = tempDir(t, { 'example.mjs': block('js'), 'node_modules/.keep': '' });
  fs.symlinkSync(root, path.join(cwd, 'node_modules', 'terminal-mcp'));
  const printed = execFileSync(process.execPath, ['example.mjs'], { cwd, env: isolatedEnv(t), encoding: 'utf8' });
  assert.equal(printed.trim(), block('js').match(/console\.log.*\/\/ (.*)/)[1]);
  assert.equal(fs.readFileSync(path.join(cwd, 'notes.txt'), 'utf8'), 'draft, edited\n');
});

test('every link in the manual leads somewhere', () => {
  const docs = fs.readdirSync(path.join(root, 'docs')).filter((name) => name.endsWith('.md'));
  const anchors = (file) => read(file).match(/(?<=^#+ ).*/gm).map((title) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));
  for (const page of ['README.md', 'ARCHITECTURE.md', ...docs.map((name) => `docs/${name}`)]) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? path.join(path.dirname(page), file) : page;
      assert.ok(fs.existsSync(path.join(root, target)) && (!anchor || anchors(target).includes(anchor)), `${page}: ${link}`);
    }
  }
});

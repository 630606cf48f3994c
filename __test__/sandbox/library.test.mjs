// The library's `sandbox` option.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { Terminal, exec } from 'terminal-mcp';
import { enforced, listen } from '../support/sandbox.mjs';
import { defer, tempDir } from '../support/server.mjs';

test('a terminal, its recordings and exec are all confined', enforced, async (t) => {
  const [cwd, outside] = [tempDir(t), tempDir(t)];
  const options = { cwd, shell: 'bash', sandbox: { filesystem: { readWrite: ['.'], readOnly: [outside] } } };
  assert.equal((await exec(`touch one ${outside}/one`, options)).exitCode, 1);

  const term = await Terminal.open({ ...options, rc: false });
  defer(t, () => term.close());
  assert.equal((await term.run(`touch two ${outside}/two`)).exitCode, 1);
  await assert.rejects(term.record({ outputDir: outside }), { code: 'DENIED' });
  assert.deepEqual([fs.readdirSync(cwd).sort(), fs.readdirSync(outside)], [['one', 'two'], []]);
});

test('a link that one command makes does not widen the next sandbox', enforced, async (t) => {
  const outside = tempDir(t, { note: 'outside' });
  for (const [filesystem, swap, real] of [
    [{ readWrite: ['.', './out'] }, `ln -s ${outside} out`, outside],
    [{ readWrite: ['.', 'out/note'] }, `ln -s ${outside} out`, `${outside}/note`],
    [{ readWrite: ['.'], readOnly: ['out'] }, `ln -s ${outside} out`, outside],
    [{ readWrite: ['.', 'out'], readOnly: [outside] }, `ln -s ${outside}/note out`, `${outside}/note`],
    [{ readWrite: ['.', 'out'], readOnly: ['vendor'] }, `ln -s . vendor; ln -s ${outside} out`, outside],
    [{ readWrite: ['.', 'out'] }, 'ln -s .vscode out', '.vscode'],
    [{ readWrite: ['.', 'out'] }, 'ln -s agent.sock out', 'agent.sock'],
  ]) {
    const cwd = tempDir(t, { '.vscode/settings.json': '{}' });
    await listen(t, net.createServer(), path.join(cwd, 'agent.sock'));
    const options = { cwd, shell: 'bash', sandbox: { filesystem } };
    assert.equal((await exec(swap, options)).exitCode, 0, swap);
    const names = ({ message }) => message.includes(`link ${cwd}/out `) && message.includes(`real path ${path.resolve(cwd, real)} `);
    await assert.rejects(exec('true', options), names, swap);
  }
});

test('a working folder that is swapped for a link is refused too', enforced, async (t) => {
  const [parent, outside] = [tempDir(t), tempDir(t)];
  const cwd = path.join(parent, 'app');
  fs.symlinkSync(outside, cwd);
  await assert.rejects(exec('true', { cwd, sandbox: { filesystem: { readWrite: ['.', parent] } } }), /will not follow the link/);
});

test('a link is followed if no command could have made it, or it gives no more', enforced, async (t) => {
  const [cwd, home, cache, named] = [tempDir(t, { 'build/x': '' }), tempDir(t), tempDir(t), tempDir(t)];
  fs.symlinkSync(cache, path.join(home, '.cache'));
  fs.symlinkSync('build', path.join(cwd, 'out'));
  fs.symlinkSync(named, path.join(cwd, 'data'));
  const filesystem = { readWrite: ['.', 'out', 'data', named, `${home}/.cache`], readOnly: [home] };
  assert.equal((await exec(`touch out/a data/b ${home}/.cache/c`, { cwd, shell: 'bash', sandbox: { filesystem } })).exitCode, 0);
  assert.deepEqual([`${cwd}/build`, named, cache].map((folder) => fs.readdirSync(folder).sort()), [['a', 'x'], ['b'], ['c']]);
});

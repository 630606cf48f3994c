// scripts/publish.js, with the real npm and a registry of our own.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { attempt, succeed } from '../support/install.mjs';
import { root } from '../support/programs.mjs';
import { defer, tempDir } from '../support/server.mjs';

test('publishing goes on from where it failed, and the main package is last', async (t) => {
  const published = new Map();
  let refused = 'second';
  const registry = http.createServer(async (request, response) => {
    const name = request.url.slice(1);
    const answer = (status, body = {}) => response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'GET') return answer(published.has(name) ? 200 : 404, published.get(name));
    const body = await json(request);
    if (name === refused || published.has(name)) return answer(403);
    published.set(name, body);
    answer(200);
  });
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => registry.close());

  const address = `//127.0.0.1:${registry.address().port}/`;
  const HOME = tempDir(t, { '.npmrc': `registry=http:${address}\n${address}:_authToken=none\nupdate-notifier=false\n` });
  const env = { PATH: process.env.PATH, HOME };
  const out = tempDir(t);
  fs.mkdirSync(path.join(out, 'platforms'));
  for (const [name, folder] of [['main', ''], ['first', 'platforms'], ['second', 'platforms']]) {
    const cwd = tempDir(t, { 'package.json': JSON.stringify({ name, version: '1.0.0' }) });
    await succeed('npm', ['pack', '--pack-destination', path.join(out, folder)], { cwd, env });
  }

  const publish = [path.join(root, 'scripts', 'publish.js'), out];
  assert.equal((await attempt(process.execPath, publish, { env })).code, 1);
  assert.deepEqual([...published.keys()], ['first']);
  refused = undefined;
  await succeed(process.execPath, publish, { env });
  assert.deepEqual([...published.keys()], ['first', 'second', 'main']);
});

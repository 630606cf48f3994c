// The live page, in Chromium.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { needsRoot, outcome } from '../support/http.mjs';
import { machine } from '../support/person.mjs';
import { needs, root, suite } from '../support/programs.mjs';
import { tempDir, until } from '../support/server.mjs';
import { browserForSuite, needsBrowser, startViewer } from '../support/viewer.mjs';

test('the bundled xterm.js is the one from npm', () => {
  const originals = {
    'LICENSE-addon-unicode11.txt': 'addon-unicode11/LICENSE',
    'LICENSE-xterm.txt': 'xterm/LICENSE',
    'addon-unicode11.mjs': 'addon-unicode11/lib/addon-unicode11.mjs',
    'xterm.css': 'xterm/css/xterm.css',
    'xterm.mjs': 'xterm/lib/xterm.mjs',
  };
  const vendor = path.join(root, 'src/viewer/vendor');
  assert.deepEqual(fs.readdirSync(vendor).sort(), Object.keys(originals));
  for (const [copy, name] of Object.entries(originals)) {
    const original = path.join(root, 'node_modules/@xterm', name);
    assert.ok(fs.readFileSync(path.join(vendor, copy)).equals(fs.readFileSync(original)), `cp ${original} ${vendor}/${copy}`);
  }
});

test('the secret works once, and nothing works without the pass or from another site', async (t) => {
  const { url } = await startViewer(t, machine(t));
  const ask = (method, route, headers) =>
    new Promise((resolve, reject) => {
      const answered = async (response) => resolve(Object.assign(response, { text: (await response.toArray()).join('') }));
      http.request(url.origin + route, { method, headers }, answered).on('error', reject).end();
    });
  const status = async (...request) => (await ask(...request)).statusCode;
  const secret = { authorization: `Bearer ${url.hash.slice(1)}` };
  const routesOf = (method, names) => names.map((name) => [method, `/${name}?address=a&pid=1`]);
  const routes = [...routesOf('GET', ['sessions', 'stream', 'commands', 'output']), ...routesOf('POST', ['keys', 'password', 'close', 'dismiss'])];

  assert.equal(url.hostname, '127.0.0.1');
  assert.match((await ask('GET', '/')).headers['content-security-policy'], /default-src 'none'; script-src 'self';/);
  assert.equal(await status('POST', '/enter', { authorization: 'Bearer 0' }), 401);
  const entries = await Promise.all([1, 2, 3].map(() => ask('POST', '/enter', secret)));
  assert.deepEqual(entries.map((entry) => entry.statusCode).sort(), [200, 401, 401]);
  const pass = { authorization: `Bearer ${entries.find((entry) => entry.text).text}` };
  assert.deepEqual(await Promise.all(routes.map((route) => status(...route, pass))), [200, ...Array(7).fill(404)]);

  const foreign = [{ host: 'site.example' }, { origin: 'http://site.example' }, { origin: 'http://127.0.0.1:1' }, { origin: 'null' }];
  for (const route of routes) {
    for (const headers of [{}, secret]) assert.equal(await status(...route, headers), 401);
    for (const headers of foreign) assert.equal(await status(...route, { ...pass, ...headers }), 403);
  }
});

test('another user cannot enter, nor use up the secret', { ...needsRoot, ...needs('curl') }, async (t) => {
  const { url } = await startViewer(t, machine(t));
  const args = ['-s', '-w', ' %{http_code}', '-X', 'POST', '-H', `Authorization: Bearer ${url.hash.slice(1)}`, `${url.origin}/enter`];
  const enter = async (user) => (await outcome('curl', args, { ...user, cwd: '/', env: { PATH: process.env.PATH } })).stdout;
  assert.match(await enter({ uid: 65534, gid: 65534 }), /^Only the user who ran.* 403$/);
  assert.match(await enter({}), /^[0-9a-f]{32} 200$/);
});

test('it opens the address in a browser', async (t) => {
  const script = '#!/bin/sh\necho "$1" > "$0.tmp" && mv "$0.tmp" opened\n';
  const openers = tempDir(t, { 'xdg-open': script, open: script });
  for (const name of fs.readdirSync(openers)) fs.chmodSync(path.join(openers, name), 0o755);
  const here = machine(t);
  const { url } = await startViewer(t, { ...here, env: { ...here.env, PATH: `${openers}:${here.env.PATH}` } }, []);
  await until(() => fs.existsSync(path.join(here.cwd, 'opened')));
  assert.equal(fs.readFileSync(path.join(here.cwd, 'opened'), 'utf8'), `${url}\n`);
});

test('a second view on the same port gives a new address, unless it asks for other rights', async (t) => {
  const here = machine(t);
  const { url } = await startViewer(t, here);
  const again = await here.cli('view', '--no-open', '--port', url.port);
  const fresh = new URL(again.stdout);
  assert.deepEqual([again.code, fresh.origin], [0, url.origin]);
  for (const { hash } of [fresh, url]) {
    const enter = () => fetch(`${url.origin}/enter`, { method: 'POST', headers: { authorization: `Bearer ${hash.slice(1)}` } });
    assert.deepEqual([(await enter()).status, (await enter()).status], [200, 401]);
  }
  const readonly = await here.cli('view', '--no-open', '--readonly', '--port', url.port);
  assert.deepEqual([readonly.code, readonly.stdout], [2, '']);
  assert.match(readonly.stderr, /started with another --readonly/);
  assert.match((await machine(t).cli('view', '--no-open', '--port', url.port)).stderr, /Give another --port/);
});

suite('in a browser', needsBrowser, (test) => {
  const { newPage, open } = browserForSuite();

  test('it lists sessions, and types only with the keyboard taken', async (t) => {
    const { agent, page, errors, shows, says, button, row } = await open(t);
    await says('No sessions yet');
    await agent.run('echo first-$((0 + 1))');
    await shows('first-1');
    await agent.run(`read -sp "Password: " p; echo "got [\${p// /-}]"`, { session_id: 'deploy' });
    await row('deploy').getByText('needs password').click();
    await shows(/^Password:/);

    await page.locator('#screen').click();
    await page.keyboard.type('ignored');
    await button('Take the keyboard').click();
    await page.keyboard.type('in order é\n');
    await shows('got [in-order-é]');
    await row('deploy').getByText('idle').waitFor();

    await row('default').click();
    await button('Take the keyboard').waitFor();
    await agent.run('exit 4');
    await row('default').getByText('ended, exit 4').waitFor();
    await agent.run('echo fresh-$((1 + 1))');
    await shows('fresh-2');
    await says('This is a fresh shell');
    assert.deepEqual(errors, []);
  });

  test('ids, titles, commands and output stay text', async (t) => {
    const { agent, page, errors, shows, command } = await open(t);
    const markup = '<img src=x onerror=alert(1)>&a=#"';
    await agent.run(`printf '\\e]2;%s\\a%s\\n' '${markup}' 'out ${markup}'`, { session_id: markup });
    await shows(new RegExp('^out <img'));
    await page.locator('.name', { hasText: markup }).waitFor();
    await command(markup).click();
    await page.getByLabel('Search the output').fill('src');
    await page.locator('#output-text', { hasText: `out ${markup}` }).waitFor();
    await agent.run(`read -sp '${markup}'`, { session_id: markup });
    await page.locator('#prompt', { hasText: markup }).waitFor();
    assert.equal(await page.locator('.id').textContent(), markup);
    assert.equal(await page.locator('img').count(), 1);
    assert.deepEqual(errors, []);
  });

  test('a reload stays in, a second tab needs the new address that view offers, and a stop is told', async (t) => {
    const { agent, viewer, page, shows, says } = await open(t);
    await agent.run('echo private-$((1 + 1))');
    await shows('private-2');
    assert.equal(page.url(), `${viewer.url.origin}/`);
    await page.reload();
    await shows('private-2');

    const second = await newPage(t);
    await second.goto(viewer.url.href);
    await second.getByText('This address has been used').waitFor();
    assert.equal(await second.locator('#sessions li').count(), 0);
    await second.goto((await until(() => viewer.urls[1])).href);
    await second.locator('.xterm-rows', { hasText: 'private-2' }).waitFor();

    assert.equal(await viewer.stop(), 0);
    await says('view has stopped');
    await shows('private-2');
  });
});

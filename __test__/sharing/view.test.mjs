// The live page, in Chromium.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { after, test } from 'node:test';
import { needsRoot, outcome } from '../support/http.mjs';
import { machine } from '../support/person.mjs';
import { needs, root, suite } from '../support/programs.mjs';
import { defer, tempDir, until } from '../support/server.mjs';
import { launchBrowser, startViewer } from '../support/viewer.mjs';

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
  const routes = [['GET', '/sessions'], ['GET', '/stream?address=a&pid=1'], ['POST', '/keys?address=a&pid=1']];

  assert.equal(url.hostname, '127.0.0.1');
  assert.match((await ask('GET', '/')).headers['content-security-policy'], /default-src 'none'; script-src 'self';/);
  assert.equal(await status('POST', '/enter', { authorization: 'Bearer 0' }), 401);
  const entries = await Promise.all([1, 2, 3].map(() => ask('POST', '/enter', secret)));
  assert.deepEqual(entries.map((entry) => entry.statusCode).sort(), [200, 401, 401]);
  const pass = { authorization: `Bearer ${entries.find((entry) => entry.text).text}` };
  assert.deepEqual(await Promise.all(routes.map((route) => status(...route, pass))), [200, 404, 404]);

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

suite('in a browser', needs('chromium'), (test) => {
  let launching;
  after(async () => (await launching)?.close());

  async function newPage(t) {
    const page = await (await (launching ??= launchBrowser())).newPage();
    defer(t, () => page.close());
    return page;
  }

  async function open(t, ...flags) {
    const here = machine(t);
    const [agent, viewer, page] = await Promise.all([here.server(), startViewer(t, here, ['--no-open', ...flags]), newPage(t)]);
    // A breach of the page's policy is logged as an error, and a request to elsewhere is one.
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    await page.goto(viewer.url.href);
    const shows = (text) => page.locator('.xterm-rows > div', { hasText: text }).first().waitFor();
    const row = (id) => page.locator('#sessions button', { hasText: id });
    return { agent, viewer, page, errors, shows, row };
  }

  test('it lists sessions, marks those that wait, and types only with the keyboard taken', async (t) => {
    const { agent, page, errors, shows, row } = await open(t);
    await page.getByText('No sessions yet').waitFor();
    await agent.run('echo first-$((0 + 1))');
    await shows('first-1');
    const ask = { session_id: 'deploy' };
    await agent.run(`read -sp "Password: " p; echo "got [$p]"`, ask);
    await row('deploy').getByText('needs password').click();
    await shows(/^Password:/);
    assert.equal(await page.title(), '(1 waiting) terminal-mcp');

    await page.locator('.xterm-screen').click();
    await page.keyboard.type('ignored');
    await page.getByRole('button', { name: 'Take the keyboard' }).click();
    await page.keyboard.type('in order é\n');
    await shows('got [in order é]');
    await row('deploy').getByText('idle').waitFor();

    await row('default').click();
    await page.getByRole('button', { name: 'Take the keyboard' }).waitFor();
    await agent.run('exit 4');
    await row('default').getByText('ended, exit 4').waitFor();
    await agent.run('echo fresh-$((1 + 1))');
    await shows('fresh-2');
    assert.deepEqual(errors, []);
  });

  test("xterm.js's answers to queries do not reach the program", async (t) => {
    const { agent, page, shows } = await open(t);
    await agent.run('true');
    await page.getByRole('button', { name: 'Take the keyboard' }).click();
    await agent.run(`stty -echo; printf '\\e[5n\\e[?1004hasked\\n'; read -r line; echo "got \${line//$'\\e'/^}"`);
    await shows(/^asked/);
    await page.keyboard.type('.\n');
    await shows('got ^[0n.');
  });

  test('ids, titles and output stay text', async (t) => {
    const { agent, page, errors, shows } = await open(t);
    const markup = '<img src=x onerror=alert(1)>&a=#';
    await agent.run(`printf '\\e]2;%s\\a%s\\n' '${markup}' 'out ${markup}'; cat`, { session_id: markup });
    await shows(new RegExp('^out <img'));
    await page.locator('.name', { hasText: markup }).waitFor();
    assert.equal(await page.locator('.id').textContent(), markup);
    assert.equal(await page.locator('img').count(), 1);
    assert.deepEqual(errors, []);
  });

  test('it keeps up with a flood and a resize', async (t) => {
    const { agent, page, shows } = await open(t);
    await agent.run('true');
    await shows('mine>');
    await agent.run('seq 300000; echo last-$((1 + 1))', { timeout: 100 });
    await shows('last-2');
    await agent.call('session_manager', { action: 'resize', cols: 50, rows: 7 });
    await until(async () => (await page.locator('.xterm-rows > div').count()) === 7);
  });

  test('a reload stays in, a second visitor stays out, and a stop is told', async (t) => {
    const { agent, viewer, page, shows } = await open(t, '--readonly');
    await agent.run('echo private-$((1 + 1))');
    await shows('private-2');
    assert.equal(page.url(), `${viewer.url.origin}/`);
    await page.reload();
    await shows('private-2');
    assert.ok(await page.getByRole('button', { name: 'Read-only' }).isDisabled());

    const second = await newPage(t);
    await second.goto(viewer.url.href);
    await second.getByText('This address has been used').waitFor();
    assert.equal(await second.locator('#sessions li').count(), 0);

    assert.equal(await viewer.stop(), 0);
    await page.getByText('view has stopped').waitFor();
  });
});

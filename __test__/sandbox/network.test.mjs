// What a sandboxed command can connect to. Names under .localhost all lead to the test's own server.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { needs } from '../support/programs.mjs';
import { enforced, forEachUser, git, linux, listen, nodePrefix, onLinux, startSandbox } from '../support/sandbox.mjs';
import { defer, tempDir, until } from '../support/server.mjs';

const filesystem = { readWrite: ['.', '/tmp'], readOnly: [nodePrefix] };
const allow = (...allowedDomains) => ({ filesystem, network: { mode: 'allowlist', allowedDomains } });

/** Serves the files in `folder`, echoes a POST, and notes the hosts that were asked for. */
async function site(t, folder = tempDir(t, { page: 'hello' })) {
  const hosts = new Set();
  const server = http.createServer((request, response) => {
    hosts.add(request.headers.host.split(':')[0]);
    if (request.method === 'POST') return request.pipe(response);
    const file = path.join(folder, request.url.split('?')[0]);
    fs.readFile(file, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
  });
  return { port: await listen(t, server, 0, '127.0.0.1'), hosts };
}

forEachUser((user, test) => {
  for (const mode of ['all', 'none']) {
    test(`the mode ${mode}`, needs('curl'), async (t) => {
      const { port, hosts } = await site(t);
      const box = await startSandbox(t, { user, policy: { network: { mode } } });
      const { output } = await box.exec(`curl -s http://127.0.0.1:${port}/page; echo " $?"`);
      assert.deepEqual([output.trim(), hosts.size], mode === 'all' ? ['hello 0', 1] : ['7', 0]);
      assert.match(box.client.getInstructions(), new RegExp(`network: ${mode}`));
    });
  }

  test('an allowlist lets curl reach its names and says which it refused', needs('curl'), async (t) => {
    const { port, hosts } = await site(t);
    const box = await startSandbox(t, { user, policy: allow('one.localhost', '*.two.localhost') });
    // -p asks for a tunnel, as https does.
    const get = (host, flag = '') => `curl -fsS ${flag} http://${host}:${port}/page`;
    const allowed = ['one.localhost', 'a.two.localhost'].flatMap((host) => [get(host), get(host, '-p')]);
    const refused = ['no.localhost', 'two.localhost', 'a.one.localhost', '127.0.0.1'].flatMap((host) =>
      ['', '-p', '--noproxy "*"', '-H "Host: one.localhost"'].map((flag) => get(host, flag)),
    );
    assert.deepEqual(await box.succeeding(...allowed, ...refused), allowed);
    assert.deepEqual([...hosts], ['one.localhost', 'a.two.localhost']);

    const plain = await box.run(`curl -s http://plain.localhost:${port}/`);
    assert.equal(plain.output, 'terminal-mcp sandbox: plain.localhost is not in allowedDomains');
    await until(() => box.log().includes('plain.localhost is not in allowedDomains'));
    for (const run of linux ? [box.run, box.exec] : []) {
      assert.match((await run(`curl -s https://tls.localhost:${port}/`)).output, /tls\.localhost is not in allowed/);
    }

    const echo = `curl -s --data-binary @big http://one.localhost:${port}/ | cmp - big`;
    assert.equal((await box.exec(`head -c 3000000 /dev/urandom > big; ${echo}`)).meta.exit_code, 0);
  });

  test('an allowlist holds for git and npm', needs('git', 'npm'), async (t) => {
    const versions = { '1.2.3': { name: 'pkg', version: '1.2.3' } };
    const folder = tempDir(t, { pkg: JSON.stringify({ name: 'pkg', 'dist-tags': { latest: '1.2.3' }, versions }) });
    git(folder, 'init');
    git(folder, 'commit', '--allow-empty', '-m', 'served');
    git(folder, 'update-server-info');
    const { port, hosts } = await site(t, folder);
    const box = await startSandbox(t, { user, policy: allow('yes.localhost') });
    const clone = (name) => `git clone -q http://${name}.localhost:${port}/.git ${name} && git -C ${name} log --format=%s`;
    const view = (name) => `npm view pkg version --cache c --no-update-notifier --registry http://${name}.localhost:${port}`;
    assert.equal((await box.exec(`${clone('yes')} && ${view('yes')}`)).output, 'served\n1.2.3');
    for (const command of [clone('no'), view('no')]) {
      const { output, meta } = await box.exec(command);
      assert.notEqual(meta.exit_code, 0);
      assert.match(output, /no\.localhost/);
    }
    assert.deepEqual([...hosts], ['yes.localhost']);
  });

  test('a Unix socket from outside is shut unless the policy names it', needs('curl'), async (t) => {
    const prepare = async ({ cwd }) => {
      for (const name of ['named', 'other']) await listen(t, http.createServer((_, reply) => reply.end()), path.join(cwd, name));
    };
    const box = await startSandbox(t, { user, prepare, policy: { filesystem: { readWrite: ['.', 'named'] } } });
    const [named, other] = ['named', 'other'].map((name) => `curl -f --unix-socket ${name} http://localhost/`);
    assert.deepEqual(await box.succeeding(named, other), [named]);
  });
});

test('a server inside is reachable on its own loopback', { ...enforced, ...onLinux, ...needs('curl') }, async (t) => {
  const box = await startSandbox(t, { policy: allow('example.com') });
  const serve = `http.createServer((_, r) => r.end("mine")).listen(8000, () => child_process.exec("curl -s 127.0.0.1:8000",
    (_, text) => (console.log(text), process.exit())))`;
  assert.equal((await box.exec(`node -e '${serve}'`)).output, 'mine');
});

test("a session's proxy and its connections end with it", { ...enforced, ...needs('curl') }, async (t) => {
  let open = 0;
  const silent = net.createServer((socket) => (open++, socket.resume().on('close', () => open--)));
  const port = await listen(t, silent, 0, '127.0.0.1');
  const box = await startSandbox(t, { policy: allow('localhost') });
  await box.run(`curl -s http://localhost:${port}/ &`, { session_id: 'a' });
  await until(() => open === 1);
  await box.call('session_manager', { action: 'close', session_id: 'a' });
  await until(() => open === 0);
  if (!linux) return;
  const names = () => execFileSync('sh', ['-c', `cat /proc/${box.pid}/task/*/comm || true`], { stdio: 'pipe' });
  await until(() => !names().includes('sandbox-proxy'));
});

test("the person's tmux is out of reach, even one started later", { ...enforced, ...needs('tmux') }, async (t) => {
  const box = await startSandbox(t);
  await box.run('true');
  const tmux = (...args) => execFileSync('tmux', args, { env: box.env, encoding: 'utf8' });
  tmux('new-session', '-d', '-s', 'theirs', 'cat');
  defer(t, () => tmux('kill-server'));
  const socket = tmux('display', '-p', '#{socket_path}').trim();
  for (const run of [box.run, box.exec]) assert.equal((await run(`tmux -S ${socket} ls`)).meta.exit_code, 1);
  assert.doesNotMatch((await box.call('list_sessions')).text, /tmux/);
  if (linux) assert.equal((await box.run('tmux new -d -s mine cat && tmux ls -F "#S"')).output, 'mine');
});

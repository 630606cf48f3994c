// Every exchange in docs/tasks.md, against the real server and real programs.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { gate } from '../support/gate.mjs';
import { project } from '../support/kept.mjs';
import { find, needs } from '../support/programs.mjs';
import { bin, isolatedEnv, startServer, tempDir } from '../support/server.mjs';
import { startSshd } from '../support/sshd.mjs';
import { blocks, read, replay, replayStep, section, steps } from './exchange.mjs';

const page = read('docs/tasks.md');
const replayed = [];

/** A test that gets the exchanges under the heading `title`. */
function task(title, options, body) {
  const exchanges = blocks(section(page, title), 'text');
  replayed.push(...exchanges);
  test(title, options, (t) => body(t, ...exchanges));
}

const contents = (server, file) => fs.readFileSync(path.join(server.cwd, file), 'utf8');

task('A dev server', needs('curl'), async (t, exchange) => {
  const files = {
    'server.js': `require('node:http').createServer((request, response) => {
      console.log(request.method, request.url);
      response.end('ok\\n');
    }).listen(0, '127.0.0.1');`,
  };
  const server = await startServer(t, { files });
  const [start, request, search, close] = steps(exchange);
  // The system picks the port, which the page calls 3000.
  let port;
  await replayStep(server, start, (text) => {
    port = text.match(/(?<=127\.0\.0\.1:)\d+/)?.[0];
    return text.replace(`:${port}`, ':3000');
  });
  await replayStep(server, request.replace(':3000', `:${port}`));
  await server.call('wait_for', { session_id: 'web', text: 'GET /health' });
  await replayStep(server, search);
  await replayStep(server, close);
});

task('A watcher', {}, async (t, exchange) => {
  const files = {
    'add.js': 'module.exports = (a, b) => a - b\n',
    'watch.js': `const fs = require('node:fs');
      let last;
      function check() {
        const source = fs.readFileSync('add.js', 'utf8');
        if (!source || source === last) return;
        last = source;
        console.log(eval(source)(2, 2) === 4 ? '1 passed' : '1 failed');
      }
      fs.watch('add.js', check);
      check();`,
  };
  await replay(await startServer(t, { files }), exchange);
});

task('Parallel jobs', {}, async (t, exchange) => {
  const server = await startServer(t);
  const job = (name, end) => {
    const work = gate(t);
    fs.writeFileSync(path.join(server.cwd, name), `#!/bin/sh\n${work.command}\n${end}\n`, { mode: 0o755 });
    return work.open;
  };
  const [endBuild, endLint] = [job('build.sh', 'echo built'), job('lint.sh', 'echo app.js:3: unused variable; exit 1')];
  const [build, lint, first, second] = steps(exchange);
  await replayStep(server, build);
  await replayStep(server, lint);
  await endLint();
  await replayStep(server, first);
  await endBuild();
  await replayStep(server, second);
});

task('A debugger', needs('python3'), async (t, exchange) => {
  await replay(await startServer(t, { files: { 'mean.py': 'values = []\nprint(sum(values) / len(values))\n' } }), exchange);
});

// Only root is sure to pass sudo without a password.
const canSudo = process.getuid?.() === 0 && find('sudo') ? {} : { skip: 'needs root and sudo' };

task('ssh and sudo', { ...canSudo, ...needs('ssh', 'sshd', 'ssh-keygen') }, async (t, exchange) => {
  const far = isolatedEnv(t);
  const login = await startSshd(t, far);
  const folder = tempDir(t);
  fs.writeFileSync(path.join(folder, 'ssh'), `#!/bin/sh\nexec ${login}\n`, { mode: 0o755 });
  const server = await startServer(t, { env: { PATH: folder + path.delimiter + far.PATH }, files: { 'app.conf': 'port 8080\n' } });
  const srv = tempDir(t);
  fs.chmodSync(srv, 0o755);
  const host = new RegExp(`@(${os.hostname()}|${os.hostname().split('.')[0]})`, 'g');
  await replay(server, exchange.replace('cd /srv', `cd ${srv}`), (text) => text.replace(host, '@box').replaceAll(srv, '/srv'));
  assert.equal(fs.readFileSync(path.join(srv, 'app.conf'), 'utf8'), 'port 8080\n');
});

task('A password', needs('ssh-keygen'), async (t, exchange) => {
  // The reply names the command by its path unless it is on PATH, as it is once installed.
  const folder = tempDir(t);
  fs.symlinkSync(bin, path.join(folder, 'terminal-mcp'));
  const server = await startServer(t, { env: { PATH: folder + path.delimiter + isolatedEnv(t).PATH } });
  execFileSync(find('ssh-keygen'), ['-qt', 'ed25519', '-N', 'correct horse', '-f', 'deploy_key'], { cwd: server.cwd });
  // Newer versions of ssh-keygen name the file.
  await replay(server, exchange, (text) => text.replace(' for "deploy_key"', '').replace(/default@\d+/, 'default@247'));
  assert.match(contents(server, 'deploy_key.pub'), /^ssh-ed25519 /);
});

task('A full-screen program', needs('vim'), async (t, exchange) => {
  const server = await startServer(t, { files: { 'notes.txt': 'draft\n' }, dotfiles: { '.vimrc': 'set noruler\n' } });
  await replay(server, exchange);
  assert.equal(contents(server, 'notes.txt'), 'draft, edited\n');
});

task('Coming back after a restart', {}, async (t, before, after) => {
  const machine = project(t);
  const first = await machine.server();
  await replay(first, before);
  await first.client.close();
  await replay(await machine.server(), after);
});

task('Rules and secrets', {}, async (t, exchange) => {
  const text = section(page, 'Rules and secrets');
  const files = { 'rules.json': blocks(text, 'json')[0] };
  const args = text.match(/`(--rules .*?)`/)[1].split(' ');
  await replay(await startServer(t, { files, args, env: { API_TOKEN: 'not-a-real-token' } }), exchange);
});

test('no exchange on the page is left out', () => {
  assert.deepEqual(replayed, blocks(page, 'text'));
});

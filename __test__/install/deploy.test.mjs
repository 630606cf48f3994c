// deploy/: linted, and run wherever that takes no container engine, cluster or init.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { announced, bareSession, bearer, daemon, hello, needsRoot, outcome, request } from '../support/http.mjs';
import { isAlive } from '../support/processes.mjs';
import { find, needs, root } from '../support/programs.mjs';
import { bin, isolatedEnv, tempDir, until } from '../support/server.mjs';

const TOKEN = 'a-token-for-this-test';
const deploy = (name) => path.join(root, 'deploy', name);

/** A folder that stands in for the machine: the command is installed in it, and it has the token. */
function machine(t) {
  const dir = tempDir(t, { token: TOKEN });
  fs.symlinkSync(bin, path.join(dir, 'terminal-mcp'));
  const env = isolatedEnv(t);
  env.PATH = `${dir}:${env.PATH}`;
  /** Copies a file from deploy/, with this folder, this user and any port in place of the real ones. */
  const install = (from, to = from) => {
    const text = fs
      .readFileSync(deploy(from), 'utf8')
      .replace(/\/usr\/local\/bin|\/(etc|var\/lib)\/terminal-mcp/g, dir)
      .replace(/(?<=user=|setuidgid )terminal-mcp/gi, os.userInfo().username)
      .replace('--port 8080', '--port 0');
    const file = path.join(dir, to);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode: fs.statSync(deploy(from)).mode });
    return file;
  };
  return { dir, env, install };
}

/** Uses the server that `log()` last announced, and gives its process and its shell's. */
async function use(log, token = TOKEN) {
  const url = await announced(log);
  assert.equal((await request(url, { body: hello })).status, 401);
  const session = await bareSession(url, bearer(token));
  const { output } = await session.call('persistent_shell', { command: 'echo $PPID $$' });
  const [server, shell] = output.split(' ').map(Number);
  assert.ok(isAlive(server) && isAlive(shell), output);
  return { url, server, shell };
}

/** The server is started again after a crash. */
async function crashAndReturn(log) {
  const { server } = await use(log);
  process.kill(server, 'SIGKILL');
  await until(() => log().match(/listening on/g).length === 2);
  return use(log);
}

test('s6 runs the service, restarts it and stops it', { ...needsRoot, ...needs('s6-supervise') }, async (t) => {
  const { env, install } = machine(t);
  const [run] = fs.readdirSync(deploy('s6/terminal-mcp')).map((name) => install(`s6/terminal-mcp/${name}`));
  const service = path.dirname(run);
  const { log } = daemon(t, find('s6-supervise'), [service], { env });
  const { shell } = await crashAndReturn(log);
  await outcome(find('s6-svc'), ['-wD', '-d', service]);
  assert.match((await outcome(find('s6-svstat'), [service])).stdout, /^down \(exitcode 0\)/);
  await until(() => !isAlive(shell));
});

test('supervisor runs the program, restarts it and stops it', needs('supervisord'), async (t) => {
  const { dir, env, install } = machine(t);
  const config = path.join(dir, 'supervisord.conf');
  const include = install('supervisor/terminal-mcp.conf');
  fs.writeFileSync(config, `[supervisord]\nnodaemon=true\nchildlogdir=${dir}\n[include]\nfiles=${include}\n`);
  const supervisor = daemon(t, find('supervisord'), ['-c', config], { cwd: dir, env });
  const file = await until(() => fs.readdirSync(dir).find((name) => name.startsWith('terminal-mcp-stdout')));
  const { shell } = await crashAndReturn(() => fs.readFileSync(path.join(dir, file), 'utf8'));
  await supervisor.stop();
  assert.match(fs.readFileSync(path.join(dir, 'supervisord.log'), 'utf8'), /stopped: terminal-mcp \(exit status 0\)/);
  await until(() => !isAlive(shell));
});

test('systemd has nothing to say against the unit', needs('systemd-analyze'), async (t) => {
  const unit = machine(t).install('systemd/terminal-mcp.service');
  assert.deepEqual(await outcome(find('systemd-analyze'), ['verify', unit]), { code: 0, stdout: '', stderr: '' });
});

test('hadolint has nothing to say against the Dockerfile', needs('hadolint'), async () => {
  assert.deepEqual(await outcome(find('hadolint'), [deploy('Dockerfile')]), { code: 0, stdout: '', stderr: '' });
});

test("the image's command prints a token, passes its health check and stops", needs('tini', 'curl'), async (t) => {
  const { dir, env } = machine(t);
  const stage = fs.readFileSync(deploy('Dockerfile'), 'utf8').split(/^FROM /m).at(-1);
  const words = (pattern, port) => JSON.parse(stage.match(pattern)[1].replace('8080', port));
  for (const pair of stage.match(/^ENV (.*)/m)[1].split(' ')) env[pair.split('=')[0]] = pair.split('=')[1];
  const [init, ...args] = [...words(/^ENTRYPOINT (.*)/m), ...words(/^CMD (.*)/m, 0)];
  const { log, stop } = daemon(t, find(init), args, { cwd: dir, env });

  await announced(log);
  assert.match(log(), /^listening on http:\/\/0\.0\.0\.0:/m);
  const { url } = await use(log, log().match(/^token: (.*)/m)[1]);
  const [check, ...checkArgs] = words(/^ +CMD (.*)/m, new URL(url).port);
  assert.equal((await outcome(check, checkArgs)).code, 0);
  assert.equal(await stop(), 0);
});

test('the manifests fit the Kubernetes schemas', needs('kubernetes-validate'), async () => {
  const files = fs.readdirSync(deploy('kubernetes')).map((name) => deploy(`kubernetes/${name}`));
  const { code, stdout } = await outcome(find('kubernetes-validate'), ['--strict', ...files]);
  assert.equal(code, 0, stdout);
  assert.equal(stdout.match(/ passed /g).length, 3, stdout);
});

test("the pod's arguments let in the Service's names and the kubelet's probe", async (t) => {
  const { dir, env, install } = machine(t);
  const manifest = fs.readFileSync(install('kubernetes/server.yaml'), 'utf8').replaceAll('$(NAMESPACE)', 'team');
  const args = [...manifest.match(/(?<=- )--\S+/g), '--port=0'];
  env.TERMINAL_MCP_HOST = '0.0.0.0';
  const { log } = daemon(t, process.execPath, [bin, ...args], { cwd: dir, env });
  const { url } = await use(log);
  for (const name of ['terminal-mcp', 'terminal-mcp.team', 'terminal-mcp.team.svc.cluster.local', '192.0.2.7']) {
    const { status } = await request(new URL('/health', url), { method: 'GET', headers: { host: `${name}:8080` } });
    assert.equal(status, 200, name);
  }
});

// The ways in that start from source: `npm start`, a checkout and a git URL.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { before, test } from 'node:test';
import { freshCheckout, gitUrl } from '../support/checkout.mjs';
import { attempt, mainJob, succeed } from '../support/install.mjs';
import { find, needs, root } from '../support/programs.mjs';
import { defer, isolatedEnv, tempDir, until } from '../support/server.mjs';

before(() => succeed(process.execPath, [path.join(root, 'scripts', 'build.js')]));

/**
 * An environment whose cargo hands over the addon that is already built, and logs each call. Compiling takes
 * minutes, so only git-url.mjs does it for real.
 */
function withQuickCargo(t) {
  const folder = tempDir(t);
  const [library, log] = [path.join(folder, 'libterminal_mcp.so'), path.join(folder, 'log')];
  const addon = fs.readdirSync(path.join(root, 'npm')).find((name) => /^terminal-mcp\..+\.node$/.test(name));
  fs.symlinkSync(path.join(root, 'npm', addon), library);
  const script = `#!/bin/sh\necho "$*" >>'${log}'\ncat >/dev/null\necho '{"filenames":["${library}"]}'\n`;
  fs.writeFileSync(path.join(folder, 'cargo'), script, { mode: 0o755 });
  const env = userEnv(t);
  const builds = () => fs.readFileSync(log, 'utf8').trim().split('\n');
  return { env: { ...env, PATH: `${folder}:${env.PATH}` }, builds, cargo: path.join(folder, 'cargo') };
}

function userEnv(t) {
  return { ...isolatedEnv(t), npm_config_offline: 'true', npm_config_update_notifier: 'false' };
}

test("npm start serves from the user's folder and environment, with only MCP on stdout", async (t) => {
  const env = userEnv(t);
  const args = ['--prefix', root, 'start', '--', '--cols', '77', '--no-rc'];
  const server = await mainJob(t, { command: 'npm', args, env });
  assert.equal((await server.json('takeScreenshot')).dimensions.cols, 77);
  const command = 'pwd; echo "$PATH"; echo "[$npm_config_loglevel$npm_config_prefix$npm_lifecycle_event]"';
  assert.equal((await server.call('execute_command', { command })).output, `${server.cwd}\n${env.PATH}\n[]`);
});

test('npm start passes on the exit code and SIGTERM', async (t) => {
  const options = { cwd: root, env: userEnv(t) };
  const refused = await attempt('npm', ['start', '--', '--no-such-flag'], options);
  assert.deepEqual([refused.code, refused.stdout], [2, '']);
  assert.match(refused.stderr, /--no-such-flag/);

  // This stdin never ends, so only the signal can stop the server and close its stdout.
  const fifo = path.join(tempDir(t), 'stdin');
  await succeed('mkfifo', [fifo]);
  const stdin = fs.openSync(fifo, 'r+');
  const npm = spawn('npm', ['start'], { ...options, stdio: [stdin, 'pipe', 'inherit'], detached: true });
  let closed = false;
  npm.on('close', () => (closed = true));
  defer(t, () => closed || process.kill(-npm.pid, 'SIGKILL'));
  fs.writeSync(stdin, '{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
  fs.closeSync(stdin);
  assert.equal(JSON.parse(await once(npm.stdout, 'data')).id, 1);
  npm.kill('SIGTERM');
  await until(() => closed);
});

test('npm start builds when the addon is missing or stale, and never runs a debug one', async (t) => {
  const checkout = freshCheckout(t);
  const { env, builds } = withQuickCargo(t);
  const start = () => succeed('npm', ['start', '--', '--version'], { cwd: checkout, env });
  await mainJob(t, { command: 'npm', args: ['start'], cwd: checkout, env });
  assert.match(builds()[0], /--release/);

  const debug = path.join(checkout, 'npm', 'debug.node');
  await succeed(process.execPath, ['scripts/build.js', '--debug'], { cwd: checkout, env });
  assert.equal(fs.existsSync(debug), true);
  const listing = await succeed('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'], { cwd: checkout, env });
  assert.doesNotMatch(listing, /debug\.node/);
  await start();
  assert.deepEqual([fs.existsSync(debug), builds().length], [false, 2]);

  fs.appendFileSync(path.join(checkout, 'src', 'lib.rs'), '\n');
  await start();
  assert.equal(builds().length, 3);
});

test('npm start says that Rust is missing, on stderr', async (t) => {
  const tools = tempDir(t);
  for (const name of ['node', 'npm', 'sh']) fs.symlinkSync(find(name), path.join(tools, name));
  const result = await attempt('npm', ['start'], { cwd: freshCheckout(t), env: { ...userEnv(t), PATH: tools } });
  assert.deepEqual([result.code, result.stdout], [1, '']);
  assert.match(result.stderr, /^Building terminal-mcp needs Rust/);
});

test('SIGTERM during the build of npm start stops the build too', async (t) => {
  const { env, cargo } = withQuickCargo(t);
  fs.writeFileSync(cargo, '#!/bin/sh\necho building >&2\nexec sleep 60\n');
  const npm = spawn('npm', ['start'], { cwd: freshCheckout(t), env, stdio: ['ignore', 'ignore', 'pipe'] });
  let closed = false;
  npm.on('close', () => (closed = true));
  assert.equal(String(await once(npm.stderr, 'data')), 'building\n');
  npm.kill('SIGTERM');
  await until(() => closed);
});

test('install.sh builds its own checkout, or a git URL', needs('git'), async (t) => {
  for (const [script, ...args] of [
    [path.join(freshCheckout(t), 'install.sh')],
    [path.join(root, 'install.sh'), '--from', `${await gitUrl(t)}#tested`],
  ]) {
    const { env, builds } = withQuickCargo(t);
    await succeed('sh', [script, ...args], { cwd: tempDir(t), env });
    assert.equal(builds().length, 1);
    await mainJob(t, { command: path.join(env.HOME, '.local', 'bin', 'terminal-mcp'), env });
  }
});

// Every way to install a built package, each tried from a folder outside the checkout, with no Rust on PATH
// and no registry. The ways that build are in source.test.mjs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { getMcpConfigForManifest } from '@anthropic-ai/mcpb';
import { addonName, hostTarget } from '../../scripts/lib/addon.js';
import { attempt, connect, mainJob, succeed, useLibrary } from '../support/install.mjs';
import { find, needs, root } from '../support/programs.mjs';
import { isolatedEnv, tempDir } from '../support/server.mjs';

const MAX_INSTALLED_BYTES = 20_000_000;
const readJson = (...parts) => JSON.parse(fs.readFileSync(path.resolve(root, ...parts), 'utf8'));
const { version } = readJson('package.json');
const targets = fs.readdirSync(path.join(root, 'npm')).filter((name) => !name.includes('.'));

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'tm-'));
const tarball = path.join(scratch, `terminal-mcp-${version}.tgz`);
let packed;

before(async () => {
  const listing = await succeed('npm', ['pack', '--json', '--pack-destination', scratch], { cwd: root });
  [packed] = Object.values(JSON.parse(listing));
});
after(() => fs.rmSync(scratch, { recursive: true, force: true }));

/** A user with an empty home, an empty npm cache and no network. */
function user(t) {
  const env = { ...isolatedEnv(t), npm_config_offline: 'true', npm_config_update_notifier: 'false' };
  return { env, cwd: tempDir(t) };
}

async function unpack(t, file = tarball) {
  const folder = tempDir(t);
  await succeed('tar', ['-xzf', file, '-C', folder]);
  return path.join(folder, 'package');
}

const installSh = (args, options) => attempt('sh', [path.join(root, 'install.sh'), ...args], options);

test('the tarball holds the release addon and the licences, and stays small', () => {
  const files = packed.files.map((file) => file.path);
  const addons = files.filter((file) => file.endsWith('.node'));
  assert.deepEqual(addons, [`npm/${addonName(hostTarget())}`]);
  for (const file of ['LICENSE', 'index.d.ts', 'npm/bin.js']) assert.ok(files.includes(file), file);
  assert.ok(files.some((file) => file.startsWith('assets/fonts/')));
  assert.ok(files.some((file) => file.startsWith('schema/')));
  assert.ok(packed.unpackedSize < MAX_INSTALLED_BYTES, `${packed.unpackedSize} bytes`);
});

test('every manifest has the same version, and none a runtime dependency', () => {
  const manifests = ['package-lock.json', 'deploy/mcpb/manifest.json', ...targets.map((name) => `npm/${name}/package.json`)];
  for (const file of manifests) assert.equal(readJson(file).version, version, file);
  assert.equal(/^version = "(.*)"/m.exec(fs.readFileSync(path.join(root, 'Cargo.toml'), 'utf8'))[1], version);
  const kinds = Object.keys(readJson('package.json')).filter((key) => /dependencies$/i.test(key));
  assert.deepEqual(kinds, ['devDependencies']);
  assert.doesNotMatch(fs.readFileSync(path.join(root, 'package-lock.json'), 'utf8'), /"resolved"/);
});

test('npm install -g of the tarball', async (t) => {
  const options = user(t);
  const prefix = tempDir(t);
  await succeed('npm', ['install', '-g', '--prefix', prefix, tarball], options);
  await mainJob(t, { command: path.join(prefix, 'bin', 'terminal-mcp'), ...options });
});

test('npm install of the tarball, then import and require', async (t) => {
  const options = { ...user(t), cwd: tempDir(t, { 'package.json': '{}' }) };
  await succeed('npm', ['install', tarball], options);
  await useLibrary(options);
});

test('npx of the tarball serves, but will not set clients up to use its cache', async (t) => {
  const options = user(t);
  const args = ['--yes', `file:${tarball}`];
  await mainJob(t, { command: 'npx', args, ...options });

  const refused = await attempt('npx', [...args, 'setup', '--client', 'cursor'], options);
  assert.notEqual(refused.code, 0);
  assert.match(refused.stderr, /cache .*npm install -g/);
  assert.equal(fs.existsSync(path.join(options.env.HOME, '.cursor')), false);
});

test('install.sh installs into ~/.local, can run twice, and uninstalls', async (t) => {
  const options = user(t);
  const command = path.join(options.env.HOME, '.local', 'bin', 'terminal-mcp');
  fs.copyFileSync(tarball, path.join(options.cwd, 'my copy #1.tgz'));
  for (const args of [['--from', 'my copy #1.tgz'], [`--from=${tarball}`, '--prefix=~/.local']]) {
    const { code, stdout, stderr } = await installSh(args, options);
    assert.equal(code, 0, stderr);
    assert.ok(stdout.includes(`${version} as ${command}\n`), stdout);
    assert.match(stdout, /is not on your PATH/);
  }
  assert.deepEqual(fs.readdirSync(options.env.TMPDIR).filter((name) => name.startsWith('tmp.')), []);
  await mainJob(t, { command, ...options });

  assert.match((await installSh(['--uninstall'], options)).stdout, /^Removed/);
  assert.deepEqual(fs.readdirSync(path.dirname(command)), []);
  assert.match((await installSh(['--uninstall'], options)).stdout, /is not installed/);
});

test('install.sh from a folder makes a copy, which a broken package does not replace', async (t) => {
  const options = user(t);
  const folder = await unpack(t);
  const args = ['--prefix', 'my tools', '--from', folder];
  const first = await installSh(args, options);
  assert.equal(first.code, 0, first.stderr);

  fs.rmSync(path.join(folder, 'npm', addonName(hostTarget())));
  const second = await installSh(args, options);
  assert.equal(second.code, 1);
  assert.match(second.stderr, /no native addon[^]*nothing was changed/);
  await mainJob(t, { command: path.join(options.cwd, 'my tools', 'bin', 'terminal-mcp'), ...options });
});

test('install.sh names what is wrong', async (t) => {
  const options = user(t);
  const oldNode = tempDir(t);
  fs.writeFileSync(path.join(oldNode, 'node'), '#!/bin/sh\necho v18.19.0\n', { mode: 0o755 });
  for (const [args, code, message, env] of [
    [['--prefx', 'a'], 2, /unknown option --prefx/],
    [['--prefix', '--uninstall'], 2, /--prefix needs a value/],
    [['--from', 'terminal-mcp'], 1, /is not a file, a folder or a git URL/],
    [['--from', '.'], 1, /does not hold terminal-mcp/],
    [['--from', path.join(root, 'LICENSE')], 1, /npm could not install/],
    [['--prefix', path.join(tarball, 'below')], 1, /cannot write to .* --prefix/],
    [[], 1, /Node 20 or later .* is v18\.19\.0/, { PATH: `${oldNode}:${options.env.PATH}` }],
  ]) {
    const result = await installSh(args, { ...options, env: { ...options.env, ...env } });
    assert.match(result.stderr, message);
    assert.equal(result.code, code, args.join(' '));
  }
});

test('the desktop extension validates, runs, and obeys its settings', async (t) => {
  const folder = tempDir(t);
  const [bundle, extensionPath] = [path.join(folder, 'x.mcpb'), path.join(folder, 'Claude Extensions')];
  const mcpb = path.join(root, 'node_modules', '.bin', 'mcpb');
  await succeed('npm', ['run', 'bundle', '--', bundle], { cwd: root });
  await succeed(mcpb, ['unpack', bundle, extensionPath]);
  await succeed(mcpb, ['validate', path.join(extensionPath, 'manifest.json')]);

  const manifest = readJson(extensionPath, 'manifest.json');
  const launch = async (userConfig) => {
    const config = await getMcpConfigForManifest({ manifest, extensionPath, userConfig, pathSeparator: '/' });
    return { ...config, env: { ...isolatedEnv(t), ...config.env } };
  };
  await mainJob(t, await launch({}));

  const custom = await connect(t, await launch({ shell: 'sh', timeout: 1 }));
  assert.match((await custom.call('execute_command', { command: 'echo $0', timeout: 60 })).output, /\bsh$/);
  assert.equal((await custom.call('execute_command', { command: 'sleep 20' })).meta.timed_out, true);

  const readOnly = await connect(t, await launch({ readonly: true }));
  const names = (await readOnly.client.listTools()).tools.map((tool) => tool.name);
  assert.deepEqual([names.includes('get_screen'), names.includes('persistent_shell')], [true, false]);
});

test('a release takes its addon from the platform package', async (t) => {
  const [addons, out] = [tempDir(t), tempDir(t)];
  const release = [path.join(root, 'scripts', 'release.js'), addons, out];
  const host = hostTarget();
  fs.copyFileSync(path.join(root, 'npm', addonName(host)), path.join(addons, addonName(host)));
  assert.match((await attempt(process.execPath, release)).stderr, /lacks .*win32-x64-msvc/);
  // The other platforms' addons cannot be built here, and are never loaded.
  for (const target of targets) fs.appendFileSync(path.join(addons, addonName(target)), '');
  fs.mkdirSync(path.join(addons, 'conpty'));
  fs.writeFileSync(path.join(addons, 'conpty', 'conpty.dll'), '');
  await succeed(process.execPath, release);
  const windows = await unpack(t, path.join(out, 'platforms', `terminal-mcp-windows-x64-${version}.tgz`));
  assert.ok(fs.existsSync(path.join(windows, 'conpty', 'conpty.dll')));

  const main = path.join(out, `terminal-mcp-${version}.tgz`);
  const { optionalDependencies } = readJson(await unpack(t, main), 'package.json');
  assert.deepEqual(optionalDependencies, Object.fromEntries(targets.map((name) => [readJson(root, 'npm', name, 'package.json').name, version])));

  const options = { ...user(t), cwd: tempDir(t, { 'package.json': '{}' }) };
  const command = path.join(options.cwd, 'node_modules', '.bin', 'terminal-mcp');
  await succeed('npm', ['install', main], options);
  assert.match((await attempt(command, ['--version'], options)).stderr, /without --omit=optional/);
  await succeed('npm', ['install', path.join(out, 'platforms', `terminal-mcp-${host}-${version}.tgz`)], options);
  await mainJob(t, { command, ...options });
});

test('when no addon fits, the loader names the platform, the cause and the fix', async (t) => {
  const folder = await unpack(t);
  const load = async (prelude) => {
    const script = `${prelude}; try { require('./npm/addon.js') } catch (e) { console.log(e.code, e.message) }`;
    return succeed(process.execPath, ['-e', script], { cwd: folder });
  };
  const elsewhere = await load(`Object.defineProperty(process, 'arch', { value: 'riscv64' })`);
  assert.match(elsewhere, /^UNSUPPORTED .* no native addon for \w+-riscv64\.\n.*install\.sh/);

  fs.writeFileSync(path.join(folder, 'npm', addonName(hostTarget())), 'damaged');
  assert.match(await load(''), /did not load: .*terminal-mcp\..*\.node/);
});

test('the shell scripts pass shellcheck', needs('shellcheck'), async () => {
  await succeed(find('shellcheck'), ['install.sh', 'deploy/mcpb/launch.sh'], { cwd: root });
});

test('the workflows pass actionlint, and release every platform', needs('actionlint'), async () => {
  const workflows = ['ci', 'release'].map((name) => path.join(root, '.github', 'workflows', `${name}.yml`));
  await succeed(find('actionlint'), workflows, { cwd: root });
  const built = [...fs.readFileSync(workflows[1], 'utf8').matchAll(/\{ target: ([\w-]+)/g)].map((match) => match[1]);
  assert.deepEqual(built.sort(), targets.toSorted());
});

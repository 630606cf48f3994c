// Building the addon. The two profiles have different file names, so that no debug build can be packed:
// package.json lists only the release name.
'use strict';
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { fetchConpty } = require('./conpty.js');
const { ScriptError, root, run } = require('./run.js');

/** Everything that is compiled or embedded into the addon. */
const SOURCES = ['Cargo.toml', 'Cargo.lock', 'build.rs', 'src', 'crates', 'assets', 'schema'];
const STAMP = path.join(root, '.cache', 'addon-stamp');
const DEBUG_ADDON = path.join(root, 'npm', 'debug.node');

/** By a part of the target's name. */
const RUSTFLAGS = {
  // Rust links musl statically by default, which a shared library cannot be.
  musl: '-C target-feature=-crt-static',
  // Not every Windows has vcruntime140.dll.
  msvc: '-C target-feature=+crt-static',
  // macOS 27 refuses a library that Rust 1.94 to 1.97 has stripped, so the linker leaves out the symbols.
  // Unasked, it signs only for arm64, and a hardened Node may refuse an unsigned library.
  darwin: '-C strip=none -C link-arg=-Wl,-x,-adhoc_codesign',
};

/** This machine, as napi-rs names platforms. */
function hostTarget() {
  const host = `${process.platform}-${process.arch}`;
  if (process.platform !== 'linux') return process.platform === 'win32' ? `${host}-msvc` : host;
  return fs.readFileSync('/proc/self/maps', 'utf8').includes('/ld-musl-') ? `${host}-musl` : `${host}-gnu`;
}

/** The platforms are the folders of npm/ that hold a package. */
function targets() {
  const names = fs.readdirSync(path.join(root, 'npm'));
  return names.filter((name) => fs.existsSync(path.join(root, 'npm', name, 'package.json')));
}

/** @param {string} target */
function addonName(target) {
  return `terminal-mcp.${target}.node`;
}

/**
 * Runs cargo, also when a desktop client's bare PATH lacks it.
 * @param {string[]} args
 * @param {'inherit' | 'capture'} stdout
 */
function cargo(args, stdout) {
  const rustup = path.join(process.env.CARGO_HOME ?? path.join(os.homedir(), '.cargo'), 'bin');
  const folders = [...(process.env.PATH ?? '').split(path.delimiter), rustup];
  const name = process.platform === 'win32' ? 'cargo.exe' : 'cargo';
  const program = folders.map((folder) => path.resolve(folder, name)).find((file) => fs.existsSync(file));
  if (!program) {
    throw new ScriptError('Building terminal-mcp needs Rust, and cargo is not on PATH. See https://rustup.rs.');
  }
  const flags = Object.entries(RUSTFLAGS).find(([part]) => hostTarget().includes(part))?.[1];
  const env = flags ? { RUSTFLAGS: `${process.env.RUSTFLAGS ?? ''} ${flags}` } : {};
  return run(program, args, { stdout, env });
}

/**
 * @param {string[]} args
 * @param {string} addon
 */
async function compile(args, addon) {
  // Only cargo knows where its output goes: CARGO_TARGET_DIR and its configuration files can move it.
  const messages = await cargo([...args, '--locked', '--message-format=json-render-diagnostics'], 'capture');
  const library = messages
    .split('\n')
    .flatMap((line) => (line.startsWith('{') && JSON.parse(line).filenames) || [])
    .find((file) => /terminal_mcp\.(so|dylib|dll)$/.test(file));
  if (!library) throw new ScriptError('cargo made no shared library for this platform.');
  // Writing over the file in place would crash every server that has it loaded.
  const staged = `${addon}.${process.pid}`;
  fs.copyFileSync(library, staged);
  fs.renameSync(staged, addon);
  if (hostTarget() === 'win32-x64-msvc') await fetchConpty(path.join(root, 'npm', 'conpty'));
}

/** Contents are hashed because times lie after `git checkout`. It takes less time than asking cargo. */
function hashSources() {
  const hash = createHash('sha256');
  /** @param {string} name */
  const add = (name) => {
    const file = path.join(root, name);
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    if (stats?.isFile()) hash.update(`${name}\0${stats.size}\0`).update(fs.readFileSync(file));
    if (stats?.isDirectory()) for (const child of fs.readdirSync(file).sort()) add(`${name}/${child}`);
  };
  SOURCES.forEach(add);
  return hash.digest('hex');
}

async function buildDebug() {
  await compile(['build'], DEBUG_ADDON);
}

/**
 * Makes a current release build the one that loads. If there is one already, Rust is not needed.
 * @param {boolean} [dist] Builds in any case, with the profile for published packages.
 */
async function buildRelease(dist) {
  const addon = path.join(root, 'npm', addonName(hostTarget()));
  const sources = hashSources();
  const stamp = () => `${sources} ${fs.statSync(addon, { throwIfNoEntry: false })?.mtimeMs}`;
  if (dist || !fs.existsSync(STAMP) || fs.readFileSync(STAMP, 'utf8') !== stamp()) {
    // Cargo skips link-time optimization for a crate that is also an rlib.
    await compile(['rustc', '--lib', '--crate-type=cdylib', dist ? '--profile=dist' : '--release'], addon);
    fs.mkdirSync(path.dirname(STAMP), { recursive: true });
    fs.writeFileSync(STAMP, stamp());
  }
  fs.rmSync(DEBUG_ADDON, { force: true });
}

module.exports = { addonName, buildDebug, buildRelease, cargo, hostTarget, targets };

// Finds and loads the native addon. Every start passes through here, so the usual case costs two lookups.
'use strict';
const { existsSync } = require('node:fs');

const { platform, arch } = process;

function load() {
  // Node can name its C library only through process.report, which is slow. Loading an addon for the
  // other one simply fails, so both are tried.
  const abis = platform === 'linux' ? ['-gnu', '-musl'] : platform === 'win32' ? ['-msvc'] : [''];
  const targets = abis.map((abi) => `${platform}-${arch}${abi}`);
  // A debug build exists only in a checkout, and the next release build deletes it.
  const files = ['debug', ...targets.map((target) => `terminal-mcp.${target}`)].map(
    (name) => `${__dirname}/${name}.node`,
  );
  const failures = [];
  const candidates = function* () {
    yield* files.filter(existsSync);
    yield* targets.map(packageOf);
  };
  for (const candidate of candidates()) {
    try {
      return require(candidate);
    } catch (error) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
      if (code !== 'MODULE_NOT_FOUND') failures.push(`One was found but did not load: ${message}`);
    }
  }
  const lines = [`terminal-mcp has no native addon for ${platform}-${arch}.`, ...failures, fix(targets)];
  throw Object.assign(new Error(lines.join('\n')), { code: 'UNSUPPORTED' });
}

/**
 * npm refuses a new name that ends in `-win32-x64-msvc` as spam.
 * @param {string} target
 */
function packageOf(target) {
  return `${require('../package.json').name}-${target.replace(/^win32-(\w+)-msvc$/, 'windows-$1')}`;
}

/** @param {string[]} targets */
function fix(targets) {
  if (existsSync(`${__dirname}/../Cargo.toml`)) return 'Build it with `npm run build`, which needs Rust.';
  /** @type {{ name: string, optionalDependencies?: object }} */
  const { optionalDependencies = {} } = require('../package.json');
  const fromSource = 'run install.sh in a checkout of terminal-mcp, which builds one here and needs Rust.';
  return targets.some((target) => packageOf(target) in optionalDependencies)
    ? `Install terminal-mcp again on this machine, without --omit=optional. Or ${fromSource}`
    : `Install a package that was made on this platform, or ${fromSource}`;
}

module.exports = load();

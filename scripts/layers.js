// `npm run layers`: the pure crates use only the libraries listed here, and no modules import each other in a
// circle. It also prints the size of the source. crates/clippy.toml keeps files and clocks out of the crates.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { cargo } = require('./lib/addon.js');
const { ScriptError, main, root } = require('./lib/run.js');
const { findCircles, readCrate } = require('./lib/rust.js');

/** What every pure crate may use. A library belongs here only if it computes, and does nothing else. */
const LIBRARIES = [
  'ab_glyph',
  'base64',
  // It depends on libc and tempfile, but parsing uses neither.
  'brush-parser',
  'encoding_rs',
  'encoding_rs_io',
  'gif',
  'jsonc-parser',
  'memchr',
  'percent-encoding',
  'png',
  'regex',
  'serde',
  'serde_json',
  'thiserror',
  'tracing',
  'unicode-width',
  'vt100',
];

/** Each may use those before it. */
const PURE_CRATES = ['term', 'policy', 'engine'];

async function strayDependencies() {
  /** @type {{ packages: { name: string, dependencies: { name: string, kind: string | null }[] }[] }} */
  const { packages } = JSON.parse(await cargo(['metadata', '--no-deps', '--format-version=1'], 'capture'));
  return packages
    .filter((crate) => crate.name !== 'terminal-mcp')
    .flatMap((crate) => {
      const allowed = [...LIBRARIES, ...PURE_CRATES.slice(0, PURE_CRATES.indexOf(crate.name))];
      return crate.dependencies
        .filter(({ name, kind }) => kind !== 'dev' && !allowed.includes(name))
        .map(({ name }) => `crates/${crate.name} depends on ${name}, which scripts/layers.js does not allow.`);
    });
}

main(async () => {
  const faults = await strayDependencies();
  const folders = ['src', ...fs.readdirSync(path.join(root, 'crates')).map((name) => `crates/${name}/src`)];
  let total = 0;
  for (const folder of folders.filter((each) => fs.existsSync(path.join(root, each)))) {
    const crate = readCrate(path.join(root, folder));
    console.log(`${String(crate.lines).padStart(6)} ${folder}`);
    total += crate.lines;
    for (const circle of findCircles(crate.root)) {
      const steps = circle.map(({ from, to, file, name }) => `  ${from} uses ${to}: ${name} in ${path.relative(root, file)}`);
      faults.push(['These modules import each other in a circle:', ...steps].join('\n'));
    }
  }
  console.log(`${String(total).padStart(6)} lines of Rust, without tests`);
  if (faults.length > 0) throw new ScriptError(faults.join('\n'));
});

// `npm run bundle [-- FILE]`: the desktop extension for this platform, by default in dist/.
'use strict';
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { buildRelease, hostTarget } = require('./lib/addon.js');
const { copyPackage, installIfNeeded } = require('./lib/npm.js');
const { main, readJson, root, run } = require('./lib/run.js');

main(async () => {
  const bundle = path.resolve(root, process.argv[2] ?? `dist/terminal-mcp-${hostTarget()}.mcpb`);
  await installIfNeeded();
  await buildRelease();

  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'terminal-mcp-bundle-'));
  try {
    await copyPackage(folder);
    fs.copyFileSync(path.join(root, 'deploy', 'mcpb', 'launch.sh'), path.join(folder, 'launch.sh'));
    const manifest = readJson('deploy', 'mcpb', 'manifest.json');
    manifest.compatibility.platforms = [process.platform];
    fs.writeFileSync(path.join(folder, 'manifest.json'), JSON.stringify(manifest, null, 2));

    const mcpb = path.join(root, 'node_modules', '@anthropic-ai', 'mcpb');
    fs.mkdirSync(path.dirname(bundle), { recursive: true });
    // `pack` validates the manifest first.
    await run(process.execPath, [path.join(mcpb, readJson(mcpb, 'package.json').bin), 'pack', folder, bundle]);
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
  console.log(bundle);
});

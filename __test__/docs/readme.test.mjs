// The README's examples are run, and the manual's links are followed.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { addonName, hostTarget } from '../../scripts/lib/addon.js';
import { connect, succeed } from '../support/install.mjs';
import { needs, root } from '../support/programs.mjs';
import { isolatedEnv, tempDir } from '../support/server.mjs';
import { blocks, read, replay, section } from './exchange.mjs';

const readme = read('README.md');
const block = (title, language) => blocks(section(readme, title), language)[0];

/**
 * A checkout that is already built: what `npm pack` takes from this one, and the install script.
 * Building is tested in install/source.test.mjs.
 */
function builtCheckout(t) {
  const manifest = JSON.parse(read('package.json'));
  const checkout = tempDir(t, { 'scripts/build.js': '' });
  for (const name of new Set(['package.json', 'install.sh', ...manifest.files.map((file) => file.split('/')[0])])) {
    fs.cpSync(path.join(root, name), path.join(checkout, name), { recursive: true });
  }
  // `npm run test:fast` tests the debug build, which is never packed under its own name.
  const debug = path.join(checkout, 'npm', 'debug.node');
  if (fs.existsSync(debug)) fs.renameSync(debug, path.join(checkout, 'npm', addonName(hostTarget())));
  return checkout;
}

/** A user with an empty home and no network, who has used Cursor and has `~/.local/bin` on PATH. */
function newUser(t) {
  const env = { ...isolatedEnv(t, { '.cursor/mcp.json': '{}' }), npm_config_offline: 'true', npm_config_update_notifier: 'false' };
  return { ...env, PATH: path.join(env.HOME, '.local', 'bin') + path.delimiter + env.PATH };
}

test('after the install steps, the client configuration starts a server that has the exchange', needs('python3'), async (t) => {
  const env = newUser(t);
  await succeed('sh', ['-ec', block('Install', 'sh')], { cwd: builtCheckout(t), env });
  await succeed('terminal-mcp', ['doctor'], { env });
  const entry = JSON.parse(fs.readFileSync(path.join(env.HOME, '.cursor', 'mcp.json'), 'utf8')).mcpServers['terminal-mcp'];
  const server = await connect(t, { ...entry, env });
  await replay(server, block('An exchange', 'text'));
});

test('the library steps work from an empty folder', needs('vim'), async (t) => {
  const options = { cwd: tempDir(t), env: newUser(t) };
  await succeed('sh', ['-ec', block('The library', 'sh').replace('/path/to/checkout', builtCheckout(t))], options);
  const example = block('The library', 'js');
  const [, file] = section(readme, 'The library').match(/`node (\S+)`/);
  fs.writeFileSync(path.join(options.cwd, file), example);
  assert.equal((await succeed('node', [file], options)).trim(), example.match(/console\.log.*\/\/ (.*)/)[1]);
  assert.equal(fs.readFileSync(path.join(options.cwd, 'notes.txt'), 'utf8'), 'draft, edited\n');
});

test('every link in the manual leads somewhere', () => {
  const docs = fs.readdirSync(path.join(root, 'docs')).filter((name) => name.endsWith('.md'));
  const anchors = (file) => read(file).match(/(?<=^#+ ).*/gm).map((title) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));
  for (const page of ['README.md', 'ARCHITECTURE.md', 'CHANGELOG.md', ...docs.map((name) => `docs/${name}`)]) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? path.join(path.dirname(page), file) : page;
      assert.ok(fs.existsSync(path.join(root, target)) && (!anchor || anchors(target).includes(anchor)), `${page}: ${link}`);
    }
  }
});

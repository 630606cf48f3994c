// `terminal-mcp setup`, on a home folder of the test's own.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { attempt, mainJob } from '../support/install.mjs';
import { bin, isolatedEnv, tempDir } from '../support/server.mjs';

const desktop = process.platform === 'darwin' ? 'Library/Application Support' : '.config';
const json = (section, head = '') => `${head}{\n\t"z": 1.50,\n\t"${section}": {\n\t\t"other": { "command": "x" }\n\t}\n}\n`;

/** Each client's file, with something in it already. */
const CLIENTS = {
  'claude-code': ['.claude.json', json('mcpServers')],
  'claude-desktop': [`${desktop}/Claude/claude_desktop_config.json`, json('mcpServers')],
  codex: ['.codex/config.toml', '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "x" # why\n'],
  gemini: ['.gemini/settings.json', json('mcpServers', '// mine\n')],
  copilot: ['.copilot/mcp-config.json', json('mcpServers')],
  opencode: ['.config/opencode/opencode.jsonc', json('mcp', '/* mine */\n')],
  cursor: ['.cursor/mcp.json', json('mcpServers')],
  vscode: [`${desktop}/Code/User/mcp.json`, json('servers', '// mine\n')],
  goose: ['.config/goose/config.yaml', '# mine\nextensions:\n  other:\n    cmd: x # why\nGOOSE_MODE: auto\n'],
};
const [CURSOR] = CLIENTS.cursor;

function home(t, dotfiles, variables) {
  const env = { ...isolatedEnv(t, dotfiles), ...variables };
  const at = (name) => path.join(env.HOME, name);
  const read = (name) => fs.readFileSync(at(name), 'utf8');
  return {
    env,
    at,
    read,
    entry: (name, section = 'mcpServers') => JSON.parse(read(name))[section]['terminal-mcp'],
    async setup(...args) {
      const { code, stdout, stderr } = await attempt(process.execPath, [bin, 'setup', ...args], { env });
      return { code, text: stdout + stderr };
    },
  };
}

const withEntry = (entry) => ({ [CURSOR]: JSON.stringify({ mcpServers: { 'terminal-mcp': entry } }) });

for (const [style, store] of [
  ['as they are', (text) => text],
  ['with a byte order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['with one CRLF and no final newline', (text) => text.replace('\n', '\r\n').trimEnd()],
]) {
  test(`all clients' files ${style}: added once, backed up, and removed without a trace`, async (t) => {
    const files = Object.values(CLIENTS).map(([file, text]) => [file, store(text)]);
    const { setup, read, at } = home(t, Object.fromEntries(files));
    const outcomes = async (...args) => {
      const { code, text } = await setup(...args);
      assert.equal(code, 0, text);
      return text.match(/^[\w-]+: \w+/gm);
    };
    const all = (word) => Object.keys(CLIENTS).map((name) => `${name}: ${word}`);

    assert.deepEqual(await outcomes('--dry-run'), all('would'));
    for (const [file, text] of files) assert.equal(read(file), text);

    assert.deepEqual(await outcomes(), all('added'));
    for (const [file, text] of files) {
      assert.ok(read(file).includes(bin), read(file));
      assert.equal(/(?<!\r)\n/.test(read(file)), /(?<!\r)\n/.test(text), file);
      assert.equal(read(`${file}.terminal-mcp.bak`), text);
    }

    const inodes = () => files.map(([file]) => fs.statSync(at(file)).ino);
    const before = inodes();
    assert.deepEqual(await outcomes(), all('already'));
    assert.deepEqual(inodes(), before);

    assert.deepEqual(await outcomes('--uninstall'), all('removed'));
    for (const [file, text] of files) assert.equal(read(file), text);
    assert.deepEqual(await outcomes('--uninstall'), all('nothing'));
  });
}

test('a named client gets a private file in its own format, whose command works with a bare PATH', async (t) => {
  const { setup, entry, read, at, env } = home(t);
  assert.equal((await setup(...Object.keys(CLIENTS).flatMap((name) => ['--client', name]))).code, 0);
  const { command } = entry(CURSOR);
  assert.equal(fs.realpathSync(command), fs.realpathSync(process.execPath));
  const launch = { command, args: [bin] };

  assert.deepEqual(entry(CLIENTS['claude-code'][0]), { type: 'stdio', ...launch });
  assert.deepEqual(entry(CLIENTS['claude-desktop'][0]), launch);
  assert.deepEqual(entry(CLIENTS.gemini[0]), launch);
  assert.deepEqual(entry(CLIENTS.copilot[0]), { type: 'local', tools: ['*'], ...launch });
  assert.deepEqual(entry(CLIENTS.vscode[0], 'servers'), { type: 'stdio', ...launch });
  const opencode = entry('.config/opencode/opencode.json', 'mcp');
  assert.deepEqual(opencode, { type: 'local', enabled: true, command: [command, bin] });
  assert.equal(read(CLIENTS.codex[0]), `[mcp_servers.terminal-mcp]\ncommand = "${command}"\nargs = ["${bin}"]\n`);
  assert.match(read(CLIENTS.goose[0]), /^extensions:\n {2}terminal-mcp:\n {4}enabled: true\n {4}type: "stdio"\n/);
  assert.ok(read(CLIENTS.goose[0]).endsWith(`    cmd: "${command}"\n    args: ["${bin}"]\n`));

  assert.equal(fs.statSync(at(CURSOR)).mode & 0o777, 0o600);
  await mainJob(t, { ...launch, env: { ...env, PATH: '/nowhere' } });
});

test("the clients' own variables move their files", async (t) => {
  const folder = tempDir(t);
  const names = ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'COPILOT_HOME', 'GEMINI_CLI_HOME', 'GOOSE_PATH_ROOT', 'XDG_CONFIG_HOME'];
  const { setup, env } = home(t, {}, Object.fromEntries(names.map((name) => [name, folder])));
  await setup(...['Claude Code', 'codex', 'copilot-cli', 'gemini', 'goose', 'opencode'].map((name) => `--client=${name}`));
  assert.deepEqual(fs.readdirSync(folder, { recursive: true }).filter((name) => /\w\.\w+$/.test(name)).sort(), [
    '.claude.json',
    '.gemini/settings.json',
    'config.toml',
    'config/config.yaml',
    'mcp-config.json',
    'opencode/opencode.json',
  ]);
  assert.deepEqual(fs.readdirSync(env.HOME), []);
});

test('a link stays a link, also to a file that is not there yet, and the mode is kept', async (t) => {
  const { setup, at, entry } = home(t, { 'dotfiles/cursor.json': '{}', '.cursor/other': '' });
  fs.chmodSync(at('dotfiles/cursor.json'), 0o640);
  fs.symlinkSync('../dotfiles/cursor.json', at(CURSOR));
  fs.symlinkSync('dotfiles/claude.json', at('.claude.json'));
  assert.equal((await setup('--client', 'cursor', '--client', 'claude-code')).code, 0);

  assert.equal(fs.readlinkSync(at(CURSOR)), '../dotfiles/cursor.json');
  assert.deepEqual(fs.readdirSync(at('dotfiles')), ['claude.json', 'cursor.json']);
  for (const name of ['claude', 'cursor']) assert.deepEqual(entry(`dotfiles/${name}.json`).args, [bin]);
  for (const file of [CURSOR, `${CURSOR}.terminal-mcp.bak`]) assert.equal(fs.statSync(at(file)).mode & 0o777, 0o640);
});

test("paths that are gone are repaired, and the user's flags and fields are kept", async (t) => {
  const stale = { command: '/gone/node', args: ['/gone/npm/bin.js', '--sandbox'], env: { A: '1' } };
  const { setup, entry } = home(t, withEntry(stale));
  assert.match((await setup()).text, /^cursor: updated/);
  assert.deepEqual([entry(CURSOR).args, entry(CURSOR).env], [[bin, '--sandbox'], { A: '1' }]);
});

test('an entry of our name that starts something else is neither replaced nor removed', async (t) => {
  const files = withEntry({ url: 'http://127.0.0.1:8080/mcp' });
  const { setup, read } = home(t, files);
  const added = await setup();
  assert.equal(added.code, 1);
  assert.match(added.text, /starts something else/);
  assert.match((await setup('--uninstall')).text, /so it stays/);
  assert.equal(read(CURSOR), files[CURSOR]);
});

test('a file that cannot be edited is left untouched, and the other clients are still set up', async (t) => {
  const files = {
    [CURSOR]: '{\n  "mcpServers": {\n    oops\n}',
    [CLIENTS.codex[0]]: 'a = 1\nb =\n',
    [CLIENTS.goose[0]]: 'a: 1\nb: 2\nc: d: e\n',
    [CLIENTS.gemini[0]]: Buffer.from('\ufeff{}', 'utf16le'),
    [CLIENTS.copilot[0]]: '{}',
  };
  const { setup, at, entry } = home(t, { ...files, '.claude.json': '{}' });
  fs.chmodSync(at(CLIENTS.copilot[0]), 0o444);
  const { code, text } = await setup();
  assert.equal(code, 1);
  for (const line of [/^cursor: .*line 3 /m, /^codex: .*line 2 /m, /^goose: .*line 3 /m, /^gemini: .*as UTF-8/m]) {
    assert.match(text, line);
  }
  assert.match(text, /^copilot: .*read-only/m);
  for (const [file, content] of Object.entries(files)) {
    assert.deepEqual(fs.readFileSync(at(file)), Buffer.from(content));
    assert.equal(fs.readdirSync(path.dirname(at(file))).length, 1);
  }
  assert.deepEqual(entry('.claude.json').args, [bin]);
});

test('no client, or an unknown one, is an error that lists the names', async (t) => {
  const { setup, env } = home(t);
  for (const args of [[], ['--client', 'cursor', '--client', 'emacs']]) {
    const { code, text } = await setup(...args);
    assert.notEqual(code, 0);
    assert.ok(text.includes(Object.keys(CLIENTS).join(', ')), text);
  }
  assert.deepEqual(fs.readdirSync(env.HOME), []);
});

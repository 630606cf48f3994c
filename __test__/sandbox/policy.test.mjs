// Policy files, their schema, the dialog, and the ways in which a sandboxed server refuses to start.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import Ajv from 'ajv';
import { root } from '../support/programs.mjs';
import { enforced, onLinux } from '../support/sandbox.mjs';
import { bin, isolatedEnv, startServer, tempDir } from '../support/server.mjs';

const schema = JSON.parse(fs.readFileSync(path.join(root, 'schema', 'sandbox.schema.json'), 'utf8'));
// The two keywords are VS Code's.
const validate = new Ajv({ keywords: ['allowComments', 'allowTrailingCommas'] }).compile(schema);

/** Starts a server whose stdin is already at its end, so one that does start exits with 0. */
function start(t, args, { cwd = tempDir(t), env = isolatedEnv(t) } = {}) {
  return spawnSync(process.execPath, [bin, ...args], { cwd, env, input: '', encoding: 'utf8' });
}

const startWith = (t, text) => start(t, ['--sandbox-config', path.join(tempDir(t, { 'p.json': text }), 'p.json')]);

test('the schema and the server agree', enforced, (t) => {
  const page = fs.readFileSync(path.join(root, 'docs', 'sandbox.md'), 'utf8');
  const documented = [...page.matchAll(/```json\n([^]*?)```/g)].map(([, text]) => JSON.parse(text));
  assert.notDeepEqual(documented, []);
  const blocked = (entry) => ({ filesystem: { readWrite: ['.'], blocked: [entry] } });
  const domains = (...allowedDomains) => ({ network: { mode: 'allowlist', allowedDomains } });
  const good = [{}, ...documented, blocked('${HOME}/a b/'), domains('*.a.test', 'b.test.', '192.0.2.1', '::1')];
  const bad = [
    ...[[], { filesytem: {} }, { filesystem: { readwrite: [] } }, { filesystem: { blocked: '~/.ssh' } }],
    ...['', '~/*.pem', '$SECRETS', '~other', 7].map(blocked),
    ...[{}, { mode: 'off' }, { mode: 'allowlist' }, { mode: 'all', allowedDomains: ['a.test'] }].map((network) => ({ network })),
    ...['*', 'https://a.test', 'a.test:443', 'a.*.test'].map((entry) => domains(entry)),
  ];
  for (const policy of [...good, ...bad]) {
    const { status, stderr } = startWith(t, JSON.stringify(policy));
    const expected = good.includes(policy);
    assert.deepEqual([validate(policy), status === 0], [expected, expected], `${JSON.stringify(policy)} ${stderr}`);
  }
});

test('a file saved on Windows is enforced like any other', enforced, async (t) => {
  const text = '\uFEFF{ // mine\r\n"filesystem": { "readWrite": ["./"], "readOnly": ["$HOME/"], "blocked": ["~/b/",], },\r\n}';
  const file = path.join(tempDir(t, { 'p.json': Buffer.from(text, 'utf16le') }), 'p.json');
  const server = await startServer(t, { args: ['--sandbox-config', file], dotfiles: { a: 'open', 'b/c': 'shut' } });
  assert.equal((await server.run('cat ~/a ~/b/c 2>/dev/null')).output, 'open');
});

test('a mistake stops the server, with the file, the line and the cause', (t) => {
  const { status, stdout, stderr } = startWith(t, '{\n  "filesystem": {\n    "blokced": ["~/.ssh"]\n  }\n}');
  assert.deepEqual([status !== 0, stdout], [true, '']);
  assert.match(stderr, /p\.json, line 3: unknown key "blokced" in "filesystem"\. Did you mean "blocked"\?/);
  assert.match(start(t, ['--sandbox-config', 'absent.json']).stderr, /Could not read the sandbox policy .*absent\.json/);
});

test('what a policy only seems to do is announced', enforced, (t) => {
  const filesystem = { readWrite: ['.', 'both'], readOnly: ['both'], blocked: ['~/cle\u0301s'] };
  const cwd = tempDir(t, { 'real.json': JSON.stringify({ filesystem }) });
  fs.symlinkSync('real.json', path.join(cwd, 'link.json'));
  const { status, stderr } = start(t, ['--sandbox-config', 'link.json'], { cwd });
  assert.equal(status, 0);
  for (const warning of [/both is in readWrite and readOnly/, /replace the link \S+link\.json/, /No file is spelt like/]) {
    assert.match(stderr, warning);
  }
});

test('the default policy never makes / or the home folder writable', enforced, (t) => {
  const env = isolatedEnv(t);
  for (const cwd of ['/', env.HOME]) {
    const { status, stderr } = start(t, ['--sandbox'], { cwd, env });
    assert.ok(status !== 0 && stderr.includes('--cwd'), stderr);
    assert.equal(start(t, ['--sandbox', '--cwd', tempDir(t)], { cwd, env }).status, 0);
  }
});

test('a bubblewrap that is missing, refused or replaceable stops the server', onLinux, (t) => {
  const policy = path.join(tempDir(t, { p: '{ "filesystem": { "readWrite": ["."] } }' }), 'p');
  for (const [script, inProject, expected] of [
    [undefined, false, /Install bubblewrap/],
    ['echo "bwrap: setting up uid map: Permission denied" >&2; exit 1', false, /uid map.*user namespaces/],
    ['echo "bwrap: Unknown option --ro-bind-fd" >&2; exit 1', false, /Update bubblewrap/],
    ['exit 0', false, /cannot be enforced/],
    ['exit 0', true, /could replace/],
  ]) {
    const PATH = tempDir(t);
    if (script) fs.writeFileSync(path.join(PATH, 'bwrap'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const options = { cwd: inProject ? PATH : undefined, env: { ...isolatedEnv(t), PATH } };
    const { status, stderr } = start(t, ['--sandbox-config', policy], options);
    assert.notEqual(status, 0);
    assert.match(stderr, expected);
  }
});

test('on a terminal, --sandbox asks first', enforced, async (t) => {
  const terminal = await startServer(t);
  await terminal.run(`node '${bin}' --http --port 0 --sandbox`);
  assert.match((await terminal.call('getContent')).text, /read and write +\., \/tmp, ~\/\.cache/);
  assert.match((await terminal.send('network none')).output, /network +none/);
  await terminal.send('q');
  assert.ok((await terminal.call('wait_for', { timeout: 60 })).meta.exit_code > 0);
  assert.match((await terminal.call('getContent')).text, /Cancelled/);
});

test('a policy of format 1 is enforced', enforced, async (t) => {
  const file = path.join(root, '__test__', 'fixtures', 'sandbox-1.json');
  assert.ok(validate(JSON.parse(fs.readFileSync(file, 'utf8'))));
  const server = await startServer(t, { args: ['--sandbox-config', file], dotfiles: { a: 'open', 'private/b': 'shut' } });
  assert.equal((await server.run('{ echo changed >~/a; cat ~/a ~/private/b; } 2>/dev/null')).output, 'open');
});

// The user's settings file and the project's, and the rules that stay with a session.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import Ajv from 'ajv';
import { RULES, clientThatAsks, denied, standIns } from '../support/guards.mjs';
import { attempt } from '../support/install.mjs';
import { project } from '../support/kept.mjs';
import { commandLine, machine } from '../support/person.mjs';
import { root } from '../support/programs.mjs';
import { enforced, startSandbox } from '../support/sandbox.mjs';
import { startServer } from '../support/server.mjs';
import { done } from '../support/shells.mjs';

const USER = '.config/terminal-mcp/config.json';
const PROJECT = '.terminal-mcp.json';
const json = JSON.stringify;

test('a file of the first version opens whole, and the schema agrees', async (t) => {
  const file = path.join(root, '__test__/fixtures/config-1.json');
  const written = JSON.parse(fs.readFileSync(file, 'utf8').replace(/^\/\/.*/, ''));
  const { settings } = JSON.parse((await project(t).cli('config', '--json', '--config', file)).stdout);
  for (const [key, value] of Object.entries(written).slice(2)) assert.deepEqual(settings[key].value, value, key);

  const ajv = new Ajv({ strict: false });
  for (const name of fs.readdirSync(path.join(root, 'schema'))) ajv.addSchema(JSON.parse(fs.readFileSync(path.join(root, 'schema', name))), name);
  assert.ok(ajv.validate('config.schema.json', written), ajv.errorsText());
  assert.ok(ajv.validate('project.schema.json', { rules: RULES, secrets: ['A'], dropEnv: ['B*'] }), ajv.errorsText());
  for (const bad of [{ token: 'x' }, { keep: 'x' }, { rules: { deny: 1 } }]) assert.ok(!ajv.validate('config.schema.json', bad));
  assert.ok(!ajv.validate('project.schema.json', { rules: { allow: [] } }));
});

test('a flag beats a variable, which beats the file, and config says which without the token', async (t) => {
  const text = '\uFEFF{ // mine\r\n"cols": 90,\r\n"timeout": 1, "shell": "sh", "keep": true,\r\n}';
  const here = project(t, { dotfiles: { [USER]: text }, files: { [PROJECT]: json({ dropEnv: ['AWS_*'] }) } });
  Object.assign(here.env, { MCP_COMMAND_TIMEOUT: '2', MCP_SHELL: 'dash', TERMINAL_MCP_TOKEN: 'never-printed' });
  const { stdout } = await here.cli('config', '--json', '--timeout', '3', '--keep=false');
  const { cols, rows, shell, timeout, keep, dropEnv } = JSON.parse(stdout).settings;
  assert.deepEqual([cols, rows, shell, timeout, keep], [
    { value: 90, from: `${path.join(here.env.HOME, USER)}, line 2` },
    { value: 40, from: 'default' },
    { value: 'dash', from: 'MCP_SHELL' },
    { value: 3, from: '--timeout' },
    { value: false, from: '--keep' },
  ]);
  assert.deepEqual(dropEnv.added, [{ value: ['AWS_*'], from: `${path.join(here.cwd, PROJECT)}, line 1` }]);
  const table = (await here.cli('config')).stdout;
  assert.match(table, /^cols +90 +\S+config.json, line 2$/m);
  assert.doesNotMatch(stdout + table, /never-printed/);
});

test('a bad file stops the start, and names the file, the line and the cause', async (t) => {
  for (const [name, text, message] of [
    [USER, '{\n"maskSecret": true}', /config.json, line 2: there is no key "maskSecret"; the nearest is "maskSecrets"/],
    [USER, '{\n\n"shell": "no-such-shell"}', /config.json, line 3: .*no-such-shell/],
    [USER, '{\n"rules": "gone.json"}', /config.json, line 2: .*terminal-mcp.gone.json/],
    [PROJECT, '{"rules": {\n"allow": ["*"]}}', /terminal-mcp.json, line 2: rules.allow cannot be set here/],
  ]) {
    const { code, stderr } = await project(t, { [name === USER ? 'dotfiles' : 'files']: { [name]: text } }).cli('--headless');
    assert.match(stderr, message);
    assert.equal(code, 2);
  }
});

test('the server, serve(), the command line and doctor read both files', async (t) => {
  const { PATH, ran } = standIns(t);
  const here = project(t, {
    dotfiles: { [USER]: json({ rules: 'mine.json', auditLog: 'audit', dropEnv: ['ONE'] }), '.config/terminal-mcp/mine.json': json({ deny: ['wreck *'], allow: ['deploy *'] }) },
    files: { [PROJECT]: json({ rules: { deny: ['deploy *'] }, secrets: ['PIN'], dropEnv: ['TWO'] }), '.git/HEAD': '', 'web/a': '' },
  });
  Object.assign(here.env, { PATH, ONE: '1', TWO: '2', PIN: 'x7k2q9' });
  const { run } = await here.server([], { cwd: path.join(here.cwd, 'web') });
  done(await run('echo $ONE $TWO $PIN'), '<secret:PIN>');
  denied(await run('wreck it'));
  denied(await run('deploy it'), /deny rule `deploy \*`/);
  assert.match(fs.readFileSync(path.join(here.env.HOME, '.config/terminal-mcp/audit'), 'utf8'), /wreck it/);
  assert.match((await here.cli('run', 'deploy it')).stderr, /deny rule/);
  assert.match((await here.cli('rules', 'deploy it')).stdout, /^deny: deploy \*/);
  assert.match((await here.cli('rules', 'wreck', 'it')).stdout, /^deny: wreck \*/);
  assert.match((await here.cli('doctor')).stdout, /--drop-env ONE,TWO \[\S+config.json, line 1 and \S+terminal-mcp.json, line 1\]/);
  assert.deepEqual(ran(), []);

  fs.writeFileSync(path.join(here.env.HOME, USER), '{"cols": 0}');
  const script = `const tm = require(${json(root)});
    tm.exec('echo $TWO').then((it) => console.log(it.stdout)).then(() => tm.serve()).catch((error) => console.log(error.message))`;
  assert.match((await attempt(process.execPath, ['-e', script], { cwd: here.cwd, env: here.env })).stdout, /^2\n+The settings file .*line 1: cols/);
});

test("a server that is started in / reads the file in its client's root", async (t) => {
  const { PATH, ran } = standIns(t);
  const here = project(t, { files: { [PROJECT]: json({ rules: { deny: ['wreck *'] }, dropEnv: ['ONE'] }), 'web/a': '' } });
  Object.assign(here.env, { PATH, ONE: '1' });
  const client = new Client({ name: 'test', version: '0' }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(here.cwd).href }] }));
  const { run, call } = await here.server(['--keep'], { cwd: '/', client });
  done(await run('echo "<$ONE>"'), '<>');
  denied(await run('wreck it'));
  denied(await run('wreck it', { session_id: 'own', keep: false }));
  denied(await call('execute_command', { command: 'wreck it' }));
  denied(await call('session_manager', { action: 'create', command: 'wreck it' }));
  const unguarded = new Client({ name: 'test', version: '0' }, { capabilities: { roots: {} } });
  unguarded.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(here.cwd).href }] }));
  const other = await here.server(['--builtin-rules=false'], { cwd: '/', client: unguarded });
  denied(await other.call('session_manager', { action: 'create', command: 'wreck it' }));
  // With no repository, the kept session marks the project.
  assert.match((await here.cli('rules', '--cwd', 'web', 'wreck it')).stdout, /^deny/);
  assert.deepEqual(ran(), []);
});

test('a session keeps its rules, for a caller outside it or inside', async (t) => {
  const { rules, PATH, ran } = standIns(t);
  const here = project(t);
  here.env.PATH = PATH;
  const ruled = await here.server(['--keep', '--rules', rules]);
  await ruled.run('true');
  assert.match((await here.cli('run', 'wreck it')).stderr, /deny rule/);
  assert.match((await here.cli('send', 'wreck it')).stderr, /deny rule/);
  // In a script, where the rules of the outer session do not see it.
  fs.writeFileSync(path.join(here.cwd, 'inside.sh'), commandLine('run', '-s', 'fresh', 'wreck it'));
  assert.match((await ruled.run('sh inside.sh')).output, /deny rule/);
  assert.match((await ruled.call('execute_command', { command: 'sh inside.sh' })).output, /deny rule/);

  const plain = await here.server(['--builtin-rules=false'], { client: clientThatAsks(() => ({ action: 'accept' })) });
  denied(await plain.run('wreck it'));
  done(await plain.run('deploy it'), 'deploy done');
  assert.deepEqual(ran(), ['deploy it']);
});

test('the rules of a shared terminal bind agents, and not the person', async (t) => {
  const { rules, dir, ran } = standIns(t);
  const here = machine(t);
  const person = await here.terminal();
  const { id } = await person.share('--rules', rules);
  denied(await (await here.server()).run(`${dir}/wreck it`, { session_id: id }));
  await person.enter(`${dir}/wreck mine`);
  await person.sees(/wreck done/);
  assert.deepEqual(ran(), ['wreck mine']);
});

test('the sandbox keeps both files read-only', enforced, async (t) => {
  const policy = { filesystem: { readWrite: ['.', '~'] } };
  const box = await startSandbox(t, { policy, args: ['--builtin-rules=false'], files: { [PROJECT]: '{}' }, dotfiles: { [USER]: '{}' } });
  const changes = [PROJECT, `~/${USER}`].flatMap((file) => [`echo >> ${file}`, `rm ${file}`]);
  assert.deepEqual(await box.succeeding(...changes, 'mv ~/.config ~/moved', 'touch other ~/other'), ['touch other ~/other']);
  const named = await startServer(t, { args: ['--config', 'mine.json'], files: { 'mine.json': '{"sandbox": true}' } });
  assert.notEqual((await named.run('echo >> mine.json')).meta.exit_code, 0);
});

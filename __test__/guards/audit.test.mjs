// The audit log's lines for starts, ends and verdicts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { clientThatAsks, startWithRules } from '../support/guards.mjs';
import { gave, project } from '../support/kept.mjs';
import { startServer, tempDir, until } from '../support/server.mjs';

const args = ['--audit-log', 'audit'];
const read = (cwd) => fs.readFileSync(path.join(cwd, 'audit'), 'utf8');
const lines = (cwd) => read(cwd).trimEnd().split('\n').map(JSON.parse);

test('a command that is running when the server is killed has left its line', async (t) => {
  const { cwd, run, pid } = await startServer(t, { args });
  const command = `kill -9 ${pid}`;
  await assert.rejects(run(command));
  const [{ tool, session, input, outcome }, ...rest] = lines(cwd);
  assert.deepEqual([tool, session, input, outcome, rest], ['persistent_shell', 'default', { command }, { state: 'started' }, []]);
});

test('the end is logged even if no call waits for it', async (t) => {
  const { cwd, call, run, send } = await startServer(t, { args });
  const wait = 'until [ -e go ]; do sleep 0.02; done';
  await run(`${wait}; (exit 3)`, { timeout: 0.3 });
  await run('true', { session_id: 'typed' });
  await send(`${wait}; (exit 4)`, { session_id: 'typed', timeout: 0.3 });
  await call('session_manager', { action: 'create', session_id: 'own', command: `echo up; ${wait}; exit 5` });
  fs.writeFileSync(path.join(cwd, 'go'), '');
  const ends = () => lines(cwd).filter(({ outcome }) => outcome.state === 'finished');
  await until(() => ends().length === 3);
  assert.deepEqual(ends().map(({ session, outcome }) => `${session} ${outcome.exit_code}`).sort(), ['default 3', 'own 5', 'typed 4']);
});

test("what the command line does in a server's session is in that server's log", async (t) => {
  const here = project(t);
  const { run, pid } = await here.server(args);
  await run('true');
  gave(await here.cli('run', '-s', `default@${pid}`, 'read -sp Password: p; (exit 3)'), 0);
  await here.cli('send', 'correct horse');
  await here.cli('close');
  const logged = lines(here.cwd).filter(({ client }) => client === 'command line');
  const calls = logged.filter(({ outcome }) => outcome.state !== 'finished');
  assert.deepEqual(calls.map(({ tool, session, outcome }) => `${tool} ${session} ${outcome.state} ${outcome.exit_code ?? ''}`), [
    'run default started ',
    'run default needs_password ',
    'send default idle 3',
    'close default undefined ',
  ]);
  assert.doesNotMatch(read(here.cwd), /horse/);
});

test("what the rules deny to the command line is in the server's log", async (t) => {
  const here = project(t);
  fs.writeFileSync(path.join(here.cwd, '.terminal-mcp.json'), '{"rules": {"deny": ["echo no *"]}}');
  const { run, pid } = await here.server(args);
  await run('true');
  await here.cli('run', '-s', `default@${pid}`, 'echo no 1');
  await here.cli('send', '-s', `default@${pid}`, 'echo no 2');
  const denied = lines(here.cwd).filter(({ outcome }) => outcome.state === 'denied');
  assert.deepEqual(denied.map(({ client, session, input, outcome }) => `${client}, ${session}, ${input.command}, ${outcome.rule}`), [
    'command line, default, echo no 1, echo no *',
    'command line, default, echo no 2, echo no *',
  ]);
});

test('each verdict is logged', async (t) => {
  const { cwd, run } = await startWithRules(t, { args, client: clientThatAsks(() => ({ action: 'accept', content: {} })) });
  for (const command of ['true', 'wreck', 'deploy']) await run(command);
  const verdicts = lines(cwd).filter(({ outcome }) => outcome.verdict);
  assert.deepEqual(verdicts.map(({ outcome: { state, verdict, rule } }) => `${state} ${verdict} ${rule}`), [
    'started allow null',
    'denied deny wreck *',
    'asked ask deploy *',
    'approved ask deploy *',
    'started ask deploy *',
  ]);
});

test('known secrets are hidden with masking off', async (t) => {
  const dotfiles = { '.bashrc': 'export RC_TOKEN=qzqz-from-rc', '.bash_profile': '. ~/.bashrc' };
  const { cwd, call, run } = await startServer(t, { args: [...args, '--mask-secrets=false'], dotfiles, env: { API_KEY: 'qzqz-from-env' } });
  assert.equal((await run('echo qzqz-from-env qzqz-from-rc')).output, 'qzqz-from-env qzqz-from-rc');
  await run('export NEW_TOKEN=qzqz-exported');
  await call('execute_command', { command: 'echo qzqz-exported', env: { DB_PASSWORD: 'qzqz-given' } });
  assert.doesNotMatch(read(cwd), /qzqz/);
  assert.match(read(cwd), /<secret:RC_TOKEN>/);
});

test('an entry that a full disk cut short does not spoil the next', async (t) => {
  const { cwd, call } = await startServer(t, { args, files: { audit: '{"torn' } });
  await call('list_sessions');
  fs.appendFileSync(path.join(cwd, 'audit'), '{"torn again');
  await call('list_sessions');
  const [first, second, third, fourth] = read(cwd).split('\n');
  assert.deepEqual([first, JSON.parse(second).tool, third, JSON.parse(fourth).tool], ['{"torn', 'list_sessions', '{"torn again', 'list_sessions']);
});

test('a logged session does not start in place of a deleted folder', async (t) => {
  const cwd = tempDir(t);
  const { call, run } = await startServer(t, { args: ['--audit-log', path.join(tempDir(t), 'audit')], cwd });
  await run(`rmdir ${cwd}`);
  assert.match((await call('session_manager', { action: 'create', command: 'cat' })).text, /was deleted/);
});

test('a log of format 1 stays whole, and the same calls add lines with all of its fields', async (t) => {
  const stored = fs.readFileSync(new URL('../fixtures/audit-1.jsonl', import.meta.url), 'utf8');
  const { cwd, run, call } = await startWithRules(t, { args });
  fs.appendFileSync(path.join(cwd, 'audit'), stored);
  const before = lines(cwd);
  await run('echo hi');
  await run('wreck it');
  await call('execute_command', { command: 'exit 3' });
  await call('list_sessions');
  assert.ok(read(cwd).startsWith(stored));
  const added = lines(cwd).slice(before.length);
  assert.equal(added.length, before.length);
  const steady = (line) => JSON.parse(JSON.stringify(line, (key, value) => (['time', 'duration_ms', 'cwd'].includes(key) ? typeof value : value)));
  before.map(steady).forEach((old, index) => {
    const now = steady(added[index]);
    assert.deepEqual(now, { ...now, ...old, outcome: { ...now.outcome, ...old.outcome } });
  });
});

// Guards on sessions in the background host.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { denied, standIns } from '../support/guards.mjs';
import { project } from '../support/kept.mjs';
import { machine } from '../support/person.mjs';
import { defer } from '../support/server.mjs';
import { done, refused } from '../support/shells.mjs';

test('a kept session has its guards, and a server does not reach one with fewer', async (t) => {
  const { rules, dir, ran } = standIns(t);
  const here = machine(t);
  here.env.API_TOKEN = 'kept-from-the-model';
  const plain = await here.server('--keep');
  const guarded = await here.server('--keep', '--drop-env', 'AWS_*', '--rules', rules);
  defer(t, () => Promise.all([plain, guarded].map(({ call }) => call('session_manager', { action: 'close' }))));
  await plain.run('mine=plain');
  done(await guarded.run('echo $API_TOKEN $mine'), '<secret:API_TOKEN>');
  denied(await guarded.run(`${dir}/wreck it`));
  await guarded.type(`${dir}/wreck`);
  denied(await guarded.press('Enter'));
  const { code, stdout, stderr } = await here.cli('run', '--drop-env', 'AWS_*', '--rules', rules, `${dir}/wreck it`);
  assert.match(stdout + stderr, /deny rule/);
  assert.deepEqual([code, ran()], [125, []]);
});

test('a server says when a kept session is out of its reach, so that its job is not started again', async (t) => {
  const here = machine(t);
  const [plain, guarded] = [await here.server('--keep'), await here.server('--drop-env', 'AWS_*')];
  await plain.run('true', { session_id: 'dev' });
  defer(t, () => plain.call('session_manager', { action: 'close', session_id: 'dev' }));
  assert.match((await guarded.json('list_sessions')).warnings[0], /lack this server's guards/);
  refused(await guarded.call('wait_for', { session_id: 'dev' }), /"dev" lacks this server's guards/);
  assert.match((await guarded.run('true', { session_id: 'dev' })).footer, /another kept session has this id/);
  assert.doesNotMatch((await guarded.run('true', { session_id: 'other' })).footer, /another/);
  assert.equal((await plain.json('list_sessions')).warnings, undefined);
});

test("a command's stdin is in the audit log of the command line too", async (t) => {
  const { cwd, cliWith } = project(t);
  await cliWith({ input: 'echo hi' }, 'run', '--audit-log', 'audit', '--stdin', 'sh');
  const lines = fs.readFileSync(path.join(cwd, 'audit'), 'utf8').trimEnd().split('\n').map(JSON.parse);
  assert.deepEqual(lines.map(({ input }) => input.stdin), ['echo hi', 'echo hi']);
});

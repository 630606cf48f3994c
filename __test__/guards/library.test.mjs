// The guards as options of Terminal.open, exec and serve.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Terminal, exec, serve } from 'terminal-mcp';
import { RULES, denied, standIns } from '../support/guards.mjs';
import { connect } from '../support/http.mjs';
import { project } from '../support/kept.mjs';
import { open, patient, script } from '../support/library.mjs';
import { defer } from '../support/server.mjs';

const DENIED = { code: 'DENIED' };

test('rules and onAsk', async (t) => {
  const { PATH, rules, ran, dir } = standIns(t);
  const questions = [];
  const onAsk = async (question) => questions.push(question) && question.command.includes('yes');
  const options = { env: { PATH }, cwd: dir, onAsk };
  const term = await open(t, { ...options, rules: RULES });
  await assert.rejects(term.run('wreck'), { code: 'DENIED', message: /wreck \*/ });
  await assert.rejects(term.send('wreck', patient), DENIED);
  await assert.rejects(term.run('deploy no'), DENIED);
  assert.equal((await term.run('deploy yes')).output, 'deploy done');
  await assert.rejects(exec('wreck', { ...options, rules }), DENIED);
  await assert.rejects(exec('env', { ...options, rules, args: ['wreck', 'it'] }), DENIED);
  await assert.rejects(Terminal.open({ ...options, rules, command: 'deploy no' }), DENIED);
  await assert.rejects(exec('deploy', { env: { PATH }, rules }), /nobody to ask/);
  await assert.rejects(exec('deploy', { ...options, rules, onAsk: () => new Promise(() => {}), timeoutMs: 50 }), /no answer/);
  await assert.rejects(exec('true', { rules: { denny: [] } }), { code: 'INVALID_ARGUMENT', message: /denny/ });
  assert.deepEqual([ran(), questions[0].cwd, questions[0].rule], [['deploy yes'], dir, 'deploy *']);
});

test('an onAsk that throws denies, and one that is done does not keep Node alive', async (t) => {
  const { stdout, code } = await script(t, `
    const onAsk = () => { throw new Error('broken'); };
    await exec('true', { rules: { ask: ['true'] }, onAsk }).catch((error) => console.log(error.code));`);
  assert.deepEqual([stdout, code], ['DENIED\n', 0]);
});

test('secrets and limits', async (t) => {
  const env = { API_TOKEN: 'not-for-the-model', AWS_ZONE: 'here' };
  const term = await open(t, { env, maskSecrets: true, dropEnv: ['AWS_*'], maxProcesses: 5 });
  assert.equal((await term.run('echo $API_TOKEN $AWS_ZONE')).output, '<secret:API_TOKEN>');
  assert.doesNotMatch(term.screen().content, /not-for/);
  assert.match(JSON.stringify(await term.run(`sh -c 'for i in $(seq 20); do sleep 20 & done; wait'`)), /limit of 5 processes/);
  assert.equal((await exec('printf $AWS_ZONE >&2', { env, secrets: ['AWS_ZONE'], raw: true })).stderr, '<secret:AWS_ZONE>');
  await assert.rejects(exec('true', { maxMemory: 512 }), /at least 16M/);
});

test('exec says each time that a limit killed its command', async () => {
  for (let time = 0; time < 2; time++) {
    const { notes } = await exec('for i in $(seq 20); do sleep 20 & done; wait', { maxProcesses: 5 });
    assert.match(notes[0], /limit of 5 processes/);
  }
});

test('a kept terminal that is aborted while the person is asked does not start', async (t) => {
  const { cwd, env, hosts } = project(t);
  const { stdout } = await script(t, `
    const abort = new AbortController();
    const onAsk = () => (abort.abort(), new Promise(() => {}));
    const options = { keep: 'job', command: 'touch ran', cwd: ${JSON.stringify(cwd)}, rules: { ask: ['touch *'] } };
    await Terminal.open({ ...options, onAsk, signal: abort.signal }).catch((error) => console.log(error.code));`, { env });
  assert.deepEqual([stdout, fs.readdirSync(cwd), hosts()], ['ABORTED\n', [], []]);
});

test('serve', async (t) => {
  const { dir, ran } = standIns(t);
  const server = await serve({ http: true, port: 0, rules: RULES, onAsk: () => true, maskSecrets: true, maxMemory: '1G' });
  defer(t, () => server.close());
  const { run } = await connect(t, server.url);
  denied(await run(`${dir}/wreck`));
  assert.equal((await run(`export A_KEY=Zq8xV2mK9pLw4Rt7; echo $A_KEY; ${dir}/deploy`)).output, '<secret:A_KEY>\ndeploy done');
  assert.deepEqual(ran(), ['deploy']);
});

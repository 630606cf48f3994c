// --max-memory and --max-processes. Each job also stops by itself, not far past the limit.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { enforced, linux, startSandbox } from '../support/sandbox.mjs';
import { startServer, until } from '../support/server.mjs';
import { done } from '../support/shells.mjs';

const args = ['--max-memory', '200M', '--max-processes', '40'];
const HOG = `node -e 'const all = []; setInterval(() => all.length < 100 && all.push(Buffer.alloc(1e7, 1)), 1); setTimeout(process.exit, 20000)'`;
const FORKS = 'for i in $(seq 300); do sleep 20 & done; wait';

for (const [place, options, start] of [['plain', {}, startServer], ['sandboxed', enforced, startSandbox]]) {
  test(`${place}: the job that passes a limit is killed and named, and the rest lives`, options, async (t) => {
    const { run, call } = await start(t, { args });
    await run('kept=yes; tail -f /dev/null & bystander=$!');
    for (const [command, cause] of [
      [HOG, /killed for passing the memory limit of 200 MB/],
      [`sh -c '${FORKS}'`, /killed for passing the limit of 40 processes/],
      [FORKS, /killed for passing the limit of 40 processes/],
    ]) {
      assert.match((await run(command)).footer, cause);
      assert.match((await run('kill -0 $bystander && echo $kept')).output, /^yes$/m);
      const once = await call('execute_command', { command });
      assert.match(once.footer, cause);
      assert.equal(once.meta.exit_code, 137);
    }
  });
}

test('a job in the background is ended with no call waiting', async (t) => {
  const { run, call } = await startServer(t, { args });
  const pid = Number((await run(`${HOG} & echo "pid $!"`)).output.match(/pid (\d+)/)[1]);
  await until(async () => (await call('execute_command', { command: `ps -o stat= -p ${pid} | grep -v Z` })).meta.exit_code === 1);
  assert.match((await run('true')).footer, /memory limit/);
});

test('a job within the limits is left alone, and a plain SIGKILL is blamed on nothing', async (t) => {
  const { run } = await startServer(t, { args });
  done(await run(`sh -c 'for i in $(seq 30); do sleep 0.3 & done; wait'; node -e 'Buffer.alloc(5e7, 1)'`), '');
  assert.doesNotMatch((await run(`sh -c 'kill -9 $$'`)).footer, /killed/);
});

test('with every guard on, an idle server does not wake', { skip: !linux }, async (t) => {
  const all = [...args, '--mask-secrets', '--audit-log', 'audit', '--rules', 'rules'];
  const { run, pid } = await startServer(t, { args: all, files: { rules: '{"deny": ["wreck *"]}' } });
  await run('sleep 0.1');
  const ours = () => fs.readdirSync(`/proc/${pid}/task`).filter((task) => /terminal-mcp|pump/.test(read(`${task}/comm`)));
  const read = (file) => fs.readFileSync(`/proc/${pid}/task/${file}`, 'utf8');
  const switches = () => ours().map((task) => read(`${task}/status`).match(/^voluntary.*/m)[0]).join();
  // Several times the longest pause between two samples.
  await until(async () => {
    const before = switches();
    await new Promise((resolve) => setTimeout(resolve, 1000));
    return switches() === before;
  });
});

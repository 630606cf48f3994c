import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { isAlive } from '../support/processes.mjs';
import { needs } from '../support/programs.mjs';
import { startServer, until } from '../support/server.mjs';

async function start(t, options) {
  const server = await startServer(t, options);
  return { ...server, exec: (command, args, more) => server.call('execute_command', { command, ...args }, more) };
}

test('stderr is interleaved in order, or set apart', async (t) => {
  const { exec } = await start(t);
  const command = 'echo 1; echo 2 >&2; echo 3; exit 5';
  const mixed = await exec(command);
  assert.deepEqual([mixed.output, mixed.meta.exit_code, mixed.isError], ['1\n2\n3', 5, false]);
  assert.equal((await exec(command, { capture_stderr: true })).output, '1\n3\n[stderr]\n2');
  assert.equal((await exec('kill -TERM $$')).meta.exit_code, 143);
});

test('cwd, env, stdin and shell apply, and nothing is kept', async (t) => {
  const { exec, cwd } = await start(t, { files: { 'sub/file': '' } });
  fs.writeFileSync(path.join(cwd, 'broken'), '#!/no/such/interpreter\n', { mode: 0o755 });
  const given = await exec('pwd; echo $A ${0##*/}; cat; cd /; export B=1', { cwd: 'sub', env: { A: 1 }, stdin: 'in', shell: 'sh' });
  assert.equal(given.output, `${cwd}/sub\n1 sh\nin`);
  await exec('ln -s sub link');
  assert.equal((await exec('pwd', { cwd: 'sub/../link' })).output, `${cwd}/link`);
  assert.equal((await exec('pwd; echo "[$A$B]"')).output, `${cwd}\n[]`);
  assert.equal((await exec('head -c 200000 /dev/zero | tr "\\0" x; echo; wc -c', { stdin: 'y'.repeat(1e6) })).output.slice(-7), '1000000');
  assert.equal((await exec(`echo ok # ${'x'.repeat(1e6)}`)).output, 'ok');
  for (const [args, message] of [
    [{ cwd: 'missing' }, /missing does not exist/],
    [{ shell: 'no-such-shell' }, /No shell "no-such-shell"/],
    [{ shell: './broken' }, /Could not start .*broken.*#! line/],
    [{ env: { 'A=B': '' } }, /"A=B" cannot be set/],
    [{ command: 'a\0b' }, /NUL/],
  ]) {
    const refused = await exec('true', args);
    assert.equal(refused.isError, true);
    assert.match(refused.text, message);
  }
});

test('a prompt or an editor fails, and the reply points to persistent_shell', needs('python3', 'git'), async (t) => {
  const { exec } = await start(t);
  for (const command of [
    'python3 -c "import getpass; getpass.getpass()"',
    'git init -q && git -c user.name=a -c user.email=a@example.com commit --allow-empty',
    'read -p "Name? " name',
  ]) {
    const failed = await exec(command);
    assert.equal(failed.meta.exit_code, 1);
    assert.match(failed.footer, /persistent_shell/);
  }
});

test('a full-screen program is ended, not waited for', needs('vim'), async (t) => {
  const { meta, footer } = await (await start(t)).exec('vim file', { timeout: 100 });
  assert.equal(meta.timed_out, false);
  assert.match(footer, /exit [1-9].*persistent_shell/);
});

test('a timeout kills the whole tree and returns what was printed', async (t) => {
  const { exec } = await start(t);
  const { output, isError, meta } = await exec(`trap '' TERM; (setsid sleep 100 & echo $!); sleep 100 & echo $!; wait`, { timeout: 2 });
  assert.deepEqual([isError, meta.timed_out], [true, true]);
  assert.deepEqual(output.split('\n').map(isAlive), [false, false]);
});

test('a background child does not hold the reply', async (t) => {
  const { exec } = await start(t);
  const { output, meta } = await exec('sleep 100 & echo $!', { timeout: 90 });
  assert.deepEqual([meta.exit_code, isAlive(output)], [0, true]);
});

test('cancelling kills it', async (t) => {
  const { exec, cwd } = await start(t);
  const cancel = new AbortController();
  const running = exec('echo $$ > pid.new; mv pid.new pid; sleep 100', {}, { signal: cancel.signal });
  await until(() => fs.existsSync(path.join(cwd, 'pid')));
  cancel.abort();
  await assert.rejects(running);
  await until(() => !isAlive(fs.readFileSync(path.join(cwd, 'pid'), 'utf8').trim()));
});

test('cut output stays readable for the latest runs', async (t) => {
  const { exec, call } = await start(t);
  const { meta, text } = await exec('seq 100000; seq 5000 | sed s/^/e/ >&2', { capture_stderr: true });
  assert.ok(meta.truncated && Buffer.byteLength(text) < 8000);
  assert.match(text, /\n100000\n\[stderr\]\ne1\n/);
  for (let n = 0; n < 10; n++) await exec('true');
  const read = (args) => call('read_output', { session_id: meta.session_id, ...args });
  assert.equal((await read({ from_line: 50_000, lines: 2 })).output, '50000\n50001');
  assert.equal((await read({ search: '^e2500$' })).output, '102501: e2500');
  for (let n = 0; n < 8; n++) await exec('seq 5000');
  assert.match((await read({})).text, /no longer kept/);
});

// Kept sessions on this platform.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bareEnv, cli, isAlive, isWindows, start, timeout } from '../support/platform.mjs';
import { defer, tempDir, until } from '../support/server.mjs';
import { done } from '../support/shells.mjs';

const SET = isWindows ? '$kept = 42' : 'kept=42';

/** A project whose session `kept` is closed with the test, which ends its host. */
function project(t) {
  const place = { cwd: tempDir(t), env: bareEnv(t) };
  defer(t, () => cli(['close', '-s', 'kept'], place));
  return place;
}

test('a kept session outlives a killed server, and the next one rejoins it', async (t) => {
  const place = project(t);
  const first = await start(t, place);
  done(await first.run(SET, { session_id: 'kept', keep: true }), '');
  const { pid } = first.client.transport;
  process.kill(pid, 'SIGKILL');
  await until(() => !isAlive(pid));

  const second = await start(t, place);
  assert.match(done(await second.run('echo $kept', { session_id: 'kept' }), '42').footer, /rejoined/);
});

test('`run` keeps its shell from one call to the next, and exits with its code', async (t) => {
  const place = project(t);
  const run = (command) => cli(['run', '-s', 'kept', '--cols=400', `--timeout=${timeout}`, command], place);
  const set = await run(SET);
  assert.equal(set.code, 0, set.stdout + set.stderr);
  const { code, stdout } = await run('echo $kept; node -e "process.exit(7)"');
  assert.deepEqual([code, stdout.split(/\r?\n/)[0]], [7, '42']);
});

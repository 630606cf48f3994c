// The runtime folder is deleted, or shared with a server that cannot see our processes.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { find, needs, suite } from '../support/programs.mjs';
import { git, linux, onLinux, startSandbox } from '../support/sandbox.mjs';
import { bin, isolatedEnv, startServer, tempDir, until } from '../support/server.mjs';
import { startWrapped } from '../support/wrapped.mjs';

const folderOf = (env) => path.join(env.XDG_RUNTIME_DIR, 'terminal-mcp');
const remove = (folder) => fs.rmSync(folder, { recursive: true });
const listed = (env) => execFileSync(process.execPath, [bin, 'ls'], { env, encoding: 'utf8' });

const DAMAGE = {
  'the folder is deleted': (env) => remove(folderOf(env)),
  'its parent is deleted': (env) => remove(env.XDG_RUNTIME_DIR),
  'it is renamed': (env) => fs.renameSync(folderOf(env), fs.mkdtempSync(`${folderOf(env)}-old`)),
  'its files are deleted': (env) => execFileSync('find', [folderOf(env), '!', '-type', 'd', '-delete']),
};

for (const [name, damage] of Object.entries(DAMAGE)) {
  test(`sessions and the socket mend themselves when ${name}`, async (t) => {
    const { run, env } = await startServer(t);
    const shells = ['bash', 'zsh', 'sh', 'fish'].filter(find);
    for (const shell of shells) await run('export KEPT=yes', { session_id: shell, shell });
    for (let round = 0; round < 2; round++) {
      damage(env);
      await until(() => fs.existsSync(folderOf(env)) && listed(env).includes('bash'));
      for (const session_id of shells) assert.equal((await run('echo $KEPT', { session_id })).output, 'yes');
      assert.equal(fs.statSync(folderOf(env)).mode & 0o777, 0o700);
    }
  });
}

test('a session carries on when the folder cannot be made again', async (t) => {
  const { run, env } = await startServer(t);
  const shells = ['bash', 'zsh', 'sh', 'fish'].filter(find);
  for (const shell of shells) await run('export KEPT=yes', { session_id: shell, shell });
  remove(env.XDG_RUNTIME_DIR);
  fs.writeFileSync(env.XDG_RUNTIME_DIR, '');
  for (const session_id of shells) {
    const { output, text } = await run(`echo ${session_id} >> runs; echo $KEPT`, { session_id });
    assert.equal(output, 'yes', text);
  }
  assert.equal((await run('cat runs', { session_id: 'bash' })).output, shells.join('\n'));
});

test('no command goes into a folder that others can write', async (t) => {
  const { run, env } = await startServer(t);
  await run('true');
  fs.chmodSync(folderOf(env), 0o777);
  assert.match((await run('true')).text, /not a folder that only you can open/);
});

const unshare = ['unshare', '--user', '--map-current-user'];
const canUnshare = linux && spawnSync(unshare[0], [...unshare.slice(1), 'true']).status === 0;
const withNamespaces = canUnshare ? {} : { skip: 'needs user namespaces' };

test("a server in another PID namespace leaves a living server's files alone", withNamespaces, async (t) => {
  const { run, env } = await startServer(t);
  const history = (await run('echo kept > $HISTFILE; echo $HISTFILE')).output;
  const command = () => [...unshare, '--pid', '--fork', '--mount-proc', '--kill-child', process.execPath, bin];
  const other = await startWrapped(t, { command, env });
  assert.equal((await other.run('echo hello')).output, 'hello');
  assert.match(fs.readFileSync(history, 'utf8'), /kept/);
  assert.match(listed(env), /default/);
});

suite('a sandbox', linux ? needs('bwrap') : onLinux, (test) => {
  test('that could see the folder made anew is ended, and the next one cannot see it', async (t) => {
    const runtime = tempDir(t);
    const policy = { filesystem: { readWrite: ['.', runtime] } };
    const sandbox = await startSandbox(t, { policy, env: { XDG_RUNTIME_DIR: runtime } });
    const spy = `cat ${folderOf(sandbox.env)}/*/command`;
    await sandbox.run(`while :; do ${spy} >> loot 2>/dev/null; sleep 0.01; done`, { timeout: 0.2 });
    remove(folderOf(sandbox.env));
    const ended = await sandbox.call('wait_for', { timeout: 30 });
    assert.equal(ended.meta.state, 'ended', ended.text);
    assert.match(ended.text, /terminal-mcp was deleted, and so is no longer hidden/);
    const unconfined = await startServer(t, { env: sandbox.env });
    await unconfined.run('echo secret');
    assert.doesNotMatch(fs.readFileSync(path.join(sandbox.cwd, 'loot'), 'utf8'), /secret/);
    assert.deepEqual(await sandbox.succeeding(spy, 'true'), ['true']);
  });

  test('that cannot see the folder carries on without it', async (t) => {
    const { run, env, succeeding } = await startSandbox(t, { policy: { filesystem: { readWrite: ['.'] } } });
    await run('KEPT=yes');
    remove(folderOf(env));
    assert.equal((await run('echo once >> runs; echo $KEPT; cat runs')).output, 'yes\nonce');
    assert.deepEqual(await succeeding(`ls ${folderOf(env)}/*.sock`), []);
  });

  test('does not start when its guard cannot', withNamespaces, (t) => {
    const cwd = tempDir(t);
    git(cwd, 'init');
    // The limit is that of the new user namespace alone.
    const script = 'echo 0 > /proc/sys/user/max_inotify_instances; exec "$@"';
    const args = ['--user', '--map-root-user', 'sh', '-ec', script, 'sh', process.execPath, bin, '--sandbox'];
    const { status, stderr } = spawnSync('unshare', args, { cwd, env: isolatedEnv(t), encoding: 'utf8' });
    assert.notEqual(status, 0);
    assert.match(stderr, /\.git\/commondir needs inotify.*max_user_instances/);
  });
});

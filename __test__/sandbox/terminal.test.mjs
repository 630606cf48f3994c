// The inside of a sandbox is still a good terminal.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { find, needs } from '../support/programs.mjs';
import { enforced, forEachUser, linux, nodePrefix, onLinux, startSandbox } from '../support/sandbox.mjs';
import { until } from '../support/server.mjs';
import { SETTLED_HOME } from '../support/shells.mjs';

// Without /tmp, and with a proxy: the most that a sandbox can differ from a plain session.
const policy = {
  filesystem: { readWrite: linux ? ['.'] : ['.', '/tmp'], readOnly: ['~', nodePrefix] },
  network: { mode: 'allowlist', allowedDomains: ['localhost'] },
};

/** Starts `command`, and returns once it has printed "started". */
async function start(box, command) {
  await box.run(command, { timeout: 0.01 });
  assert.equal((await box.call('wait_for', { regex: '(?m)^started', timeout: 60 })).meta.matched, true);
}

forEachUser((user, test) => {
  test('state, rc files, exit codes and here-documents', async (t) => {
    const box = await startSandbox(t, { user, policy, dotfiles: { '.bashrc': 'FROM_RC=yes', '.bash_profile': '. ~/.bashrc' } });
    await box.run('mkdir sub; cd sub; kept=1');
    const reply = await box.run('echo $kept $FROM_RC; (exit 7)');
    assert.deepEqual([reply.output, reply.meta.exit_code, reply.meta.cwd], ['1 yes', 7, `${box.cwd}/sub`]);
    assert.equal((await box.run(`wc -l <<END\n${'line\n'.repeat(50_000)}END`)).output.trim(), '50000');

    assert.equal((await box.exec('exit 3')).meta.exit_code, 3);
    assert.equal((await box.exec('kill -TERM $$')).meta.exit_code, 143);
    assert.equal((await box.exec('cat', { stdin: 'piped' })).output, 'piped');
    const { meta } = await box.run('exit 9');
    assert.deepEqual([meta.state, meta.exit_code], ['ended', 9]);
  });

  test('Ctrl+C, Ctrl+Z and jobs', async (t) => {
    const box = await startSandbox(t, { user, policy });
    await start(box, `node -e 'console.log("started"); setInterval(() => {}, 1e3)'`);
    assert.match((await box.press('Ctrl+Z')).text, /Stopped/);
    assert.match((await box.run('bg >/dev/null; jobs')).output, /Running/);
    await box.run('kill %1; wait');

    await start(box, `sh -c 'echo started; exec sleep 600'`);
    await box.press('Ctrl+C');
    const { meta } = await box.call('wait_for', { timeout: 60 });
    assert.deepEqual([meta.state, meta.exit_code], ['idle', 130]);
  });

  test('questions and passwords are seen', async (t) => {
    const box = await startSandbox(t, { user, policy });
    assert.equal((await box.run('read -p "Name? " a; echo "hi $a"')).meta.state, 'needs_input');
    assert.match((await box.send('Ada')).output, /hi Ada/);
    assert.equal((await box.run('read -sp "Password: " a </dev/tty; echo ${#a}')).meta.state, 'needs_password');
    assert.match((await box.send('four')).output, /4$/);
    assert.equal((await box.run('sleep 600', { timeout: 0.5 })).meta.state, 'running');
  });

  test('a program started in place of a shell takes its own Ctrl+C', needs('python3'), async (t) => {
    const box = await startSandbox(t, { user, policy });
    await box.call('session_manager', { action: 'create', session_id: 'py', command: 'python3 -q' });
    await box.call('set_active_session', { session_id: 'py' });
    await box.call('wait_for', { text: '>>>', timeout: 60 });
    assert.match((await box.press('Ctrl+C')).text, /KeyboardInterrupt/);
    const reply = await box.send('6 * 7');
    assert.deepEqual([/42/.test(reply.output), reply.meta.state], [true, 'needs_input']);
  });

  test('vim edits a file, and sees a resize', needs('vim'), async (t) => {
    const box = await startSandbox(t, { user, policy });
    assert.equal((await box.run('vim -u NONE -n note')).meta.state, 'needs_input');
    await box.call('session_manager', { action: 'resize', cols: 91, rows: 23 });
    await box.type('i');
    await box.press('Ctrl+R');
    await box.send('=&columns . "x" . &lines');
    await box.press('Escape');
    await box.send(':wq');
    assert.equal((await box.call('wait_for', { timeout: 60 })).meta.exit_code, 0);
    assert.equal(fs.readFileSync(path.join(box.cwd, 'note'), 'utf8'), '91x23\n');
  });

  test('nothing outlives a timeout, a closed session or a killed server', onLinux, async (t) => {
    const box = await startSandbox(t, { user, policy });
    const name = `sleeper-${box.pid}`;
    const commandLine = (pid) => fs.promises.readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '');
    const alive = async () => {
      const pids = fs.readdirSync('/proc').filter((entry) => /^\d+$/.test(entry));
      return (await Promise.all(pids.map(commandLine))).some((line) => line.startsWith(name));
    };
    const daemon = `(setsid env -i bash -c 'exec -a ${name} sleep 600' &)`;
    assert.equal((await box.exec(`${daemon}; sleep 600`, { timeout: 1 })).meta.timed_out, true);
    await until(async () => !(await alive()));
    for (const end of [() => box.call('session_manager', { action: 'close', session_id: 'a' }), () => process.kill(box.pid, 'SIGKILL')]) {
      await box.run(daemon, { session_id: 'a' });
      await until(alive);
      await end();
      await until(async () => !(await alive()));
    }
  });
});

for (const name of ['zsh', 'dash', 'fish']) {
  test(`${name} works with a read-only home`, { ...enforced, ...needs(name) }, async (t) => {
    const shell = fs.realpathSync(find(name));
    const readOnly = ['~', path.dirname(path.dirname(shell))];
    const box = await startSandbox(t, { policy: { filesystem: { readWrite: ['.', '/tmp'], readOnly } }, dotfiles: SETTLED_HOME });
    const reply = await box.run(`echo one; sh -c 'exit 5'`, { shell });
    assert.deepEqual([reply.output, reply.meta.exit_code], ['one', 5], reply.text);
  });
}

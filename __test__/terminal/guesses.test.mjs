// What is known of a program behind a relay, what is only guessed, and how a reply tells them apart.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { gate } from '../support/gate.mjs';
import { find, needs } from '../support/programs.mjs';
import { startServer, until } from '../support/server.mjs';
import { startSshd } from '../support/sshd.mjs';

const onLinux = (...programs) => (process.platform === 'linux' ? needs(...programs) : { skip: 'needs Linux' });
const facts = ({ meta }) => [meta.state, meta.certain, meta.timed_out];

async function withSsh(t, options) {
  const server = await startServer(t, options);
  return { ...server, ssh: await startSshd(t, { HOME: server.env.HOME }) };
}

test('a guess says so, and a bare wait goes on past it', onLinux('sshd'), async (t) => {
  const { run, call, ssh } = await withSsh(t);
  const pause = gate(t);
  const guess = await run(`${ssh} 'printf "Name: "; ${pause.command}; echo over'`);
  assert.deepEqual(facts(guess), ['needs_input', false, false]);
  assert.match(guess.footer, /probably waiting for input/);
  assert.deepEqual(facts(await call('wait_for', { timeout: 0.3 })), ['needs_input', false, true]);
  const waiting = call('wait_for');
  await call('takeScreenshot');
  await pause.open();
  assert.deepEqual(facts(await waiting), ['idle', true, false]);
});

test('the kernel is asked through two local wrappers', onLinux('script', 'python3'), async (t) => {
  const { run, send, press } = await startServer(t);
  await run("script -qc 'bash --norc' /dev/null");
  await run(`python3 -c 'import pty; pty.spawn("sh")' # a shell`);
  assert.deepEqual(facts(await run('cat')), ['needs_input', true, false]);
  assert.equal((await send('hi')).output, 'hi');
  await press('Ctrl+D');
  assert.deepEqual(facts(await run('printf "Name? "; sleep 1')), ['idle', true, false]);
});

for (const shell of ['bash --norc', 'zsh -f', 'dash', 'fish --no-config', 'busybox sh']) {
  test(`a far ${shell} reports on its job, and leaves no trace`, onLinux('sshd', shell.split(' ')[0]), async (t) => {
    const { run, press, ssh } = await withSsh(t);
    const prompt = await run(`${ssh} 'exec ${shell}'`);
    assert.equal(prompt.meta.cwd, null);
    assert.deepEqual(facts(await run('cat')), ['needs_input', true, false]);
    await press('Ctrl+D');
    assert.deepEqual(facts(await run('printf "Name? "; sleep 1')), ['idle', true, false]);
    assert.equal((await run('jobs; wait; echo none')).output.replace('jobs: There are no jobs\n', ''), 'none');

    // Reports land between the halves of a character, and of an escape sequence.
    const halves = String.raw`printf '\346\227'; sleep 0.1; printf '\245\033[3'; sleep 0.1; printf '1mx\033[m\n'`;
    assert.equal((await run(halves)).output, '日x');

    const pid = (await run(`sh -c 'echo $PPID'`)).output;
    const isMonitor = (entry) => {
      try {
        return fs.readFileSync(`/proc/${entry}/environ`, 'utf8').split('\0').includes(`shell=${pid}`);
      } catch {
        return false;
      }
    };
    assert.ok(fs.readdirSync('/proc').some(isMonitor));
    await run('exit');
    await until(() => !fs.readdirSync('/proc').some(isMonitor));
  });
}

test('with its monitor gone, a far shell is judged by the screen', onLinux('sshd'), async (t) => {
  const { run, ssh } = await withSsh(t);
  await run(`${ssh} 'exec bash --norc'`);
  await run('kill $__tmcp_monitor');
  assert.deepEqual(facts(await run('read -p "Name? "')), ['needs_input', false, false]);
});

test('a read is seen in a program that cannot be inspected', onLinux('python3'), async (t) => {
  const { run } = await startServer(t);
  // As a setuid program is, for any user but root.
  const reply = await run(`python3 -c 'import ctypes, os; ctypes.CDLL(None).prctl(4, 0); os.read(0, 1)'`);
  assert.deepEqual(facts(reply), ['needs_input', true, false]);
});

test('a reader outside the job in front is seen', onLinux('setsid'), async (t) => {
  const { run } = await startServer(t);
  const reply = await run(`stty -echo; setsid -w sh -c 'printf "Key: "; read a' <"$(tty)" | cat`);
  assert.equal(reply.meta.state, 'needs_password');
});

test('a password prompt inside a far tmux', onLinux('sshd', 'tmux'), async (t) => {
  const { run, call, send, ssh, env } = await withSsh(t);
  await run(`${ssh} 'tmux -S ${env.TMPDIR}/far -f /dev/null new "read -p Go? a; stty -echo; read -p Password: a"'`);
  await call('wait_for', { text: 'Go?' });
  await send('');
  assert.equal((await call('wait_for', { text: 'Password:', quiet: 0.2 })).meta.matched, true);
  await until(async () => (await call('wait_for', { quiet: 0.2 })).meta.state === 'needs_password');
  await send('x');
});

test('a suspended ssh is not said to have ended', onLinux('sshd'), async (t) => {
  const { run, type, ssh } = await withSsh(t);
  await run(`${ssh} 'exec bash --norc'`);
  await run('true');
  const { footer } = await type('~\x1a');
  assert.match(footer, /nested shell is suspended.*job ssh is stopped; `fg`/);
  await run('fg', { timeout: 0.3 });
  await type('\r');
  assert.equal((await run('echo ${SSH_CONNECTION:+far}')).output, 'far');
});

for (const shell of ['tcsh', 'mksh']) {
  test(`commands are typed into a far ${shell}`, onLinux('sshd', shell), async (t) => {
    const { run, ssh } = await withSsh(t);
    await run(`${ssh} 'exec ${find(shell)}'`);
    for (const word of ['one', 'two']) {
      const { output, meta } = await run(`echo ${word}`);
      assert.deepEqual([output, meta.state, meta.exit_code], [word, 'idle', null]);
    }
    assert.equal((await run(String.raw`printf "one\ntwo"`)).output, 'one\ntwo');
  });
}

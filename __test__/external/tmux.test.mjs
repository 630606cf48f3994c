// Panes of a real tmux, through the tools.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { gate } from '../support/gate.mjs';
import { needs, suite } from '../support/programs.mjs';
import { isAlive } from '../support/processes.mjs';
import { defer, startServer, tempDir, until } from '../support/server.mjs';
import { SHELL, startWithTmux } from '../support/tmux.mjs';

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => from + n).join('\n');

/** With `tmux:%0` active. */
async function start(t, options) {
  const server = await startWithTmux(t, options);
  assert.ok(!(await server.call('set_active_session', { session_id: 'tmux:%0' })).isError);
  const waitFor = (args) => server.call('wait_for', args);
  /** Sends a line, and gives all the output up to `regex`. */
  const sendUntil = async (text, regex) => {
    await server.send(text, { timeout: 0 });
    const reply = await waitFor({ regex });
    assert.ok(reply.meta.matched, reply.text);
    return reply;
  };
  return { ...server, waitFor, sendUntil };
}

suite('tmux', { ...needs('tmux'), concurrency: 3 }, (test) => {
  test('with no tmux server nothing is listed, and none is started', async (t) => {
    const server = await startServer(t);
    assert.deepEqual(await server.json('list_sessions'), { sessions: [] });
    assert.ok((await server.send('ls', { session_id: 'tmux:%0' })).isError);
    const sockets = fs.readdirSync(server.env.TMUX_TMPDIR, { recursive: true });
    assert.deepEqual(sockets.filter((name) => /^tmux-\d+\/./.test(name)), []);
  });

  test('each pane is listed once, whatever its names hold', async (t) => {
    const { tmux, panes, shows } = await startWithTmux(t);
    const cwd = path.join(tempDir(t), 'a b|日本');
    fs.mkdirSync(cwd);
    tmux('new-window', '-d', '-n', 'é "x" |:', '-c', cwd, SHELL);
    tmux('new-session', '-d', '-s', 'z-twin', '-t', 'work');
    await shows('%1', '>');
    const [first, { last_activity, ...second }, ...more] = await panes();
    const [pid, tty_device] = tmux('display', '-p', '-t', '%1', '#{pane_pid} #{pane_tty}').split(' ');
    assert.deepEqual([first.session_id, more], ['tmux:%0', []]);
    assert.deepEqual(second, {
      ...{ session_id: 'tmux:%1', kind: 'tmux', name: 'work:1 é "x" |:', state: 'unknown', is_active: false, cwd },
      exit_code: null,
      host: null,
      ...{ foreground: 'bash', pid: Number(pid), cols: 80, rows: 10, tty_device, window_id: 'work', tab_id: '@1' },
    });
    assert.ok(Math.abs(last_activity - Date.now() / 1000) < 600);
  });

  test('nothing is typed into a pane that was not named, and --external off hides them', async (t) => {
    const { send, tmux } = await startWithTmux(t);
    assert.equal((await send('echo mine')).meta.session_id, 'default');
    assert.equal(tmux('capture-pane', '-p'), '>');
    assert.deepEqual(await (await startWithTmux(t, { args: ['--external', 'off'] })).panes(), []);
  });

  test('input for a pane of an earlier tmux server is refused once', async (t) => {
    const { send, tmux, shows, panes } = await startWithTmux(t);
    const pane = { session_id: 'tmux:%0' };
    await send('echo first', pane);
    const [{ pid }] = await panes();
    tmux('kill-server');
    await until(() => !isAlive(pid));
    tmux('new-session', '-d', SHELL);
    await shows('%0', '>');
    assert.match((await send('echo second', pane)).text, /another has its id\. Nothing was typed/);
    assert.equal(tmux('capture-pane', '-p'), '>');
    await send('echo th""ird', pane);
    await shows('%0', 'third');
  });

  test('input gives what it caused, once, without its echo', async (t) => {
    const { send, sendUntil, waitFor } = await start(t);
    assert.equal((await send('echo one')).output, 'one\n>');
    assert.equal((await send('echo one')).output, 'one\n>');
    assert.equal((await sendUntil('seq 30; printf "%0100d\\n" 7', '07\\n>')).output, `${numbers(1, 30)}\n${'7'.padStart(100, 0)}\n>`);
    const again = await waitFor({ quiet: 0.1 });
    assert.deepEqual([again.output, again.meta.matched, again.meta.state], ['', true, 'unknown']);
  });

  test('wait_for finds what has scrolled away, and never the echo', async (t) => {
    const { send, type, press, sendUntil, waitFor } = await start(t);
    await sendUntil('echo early; seq 50', '^50$');
    assert.equal((await waitFor({ text: 'early', timeout: 0.1 })).meta.matched, true);

    await type('read; echo ne');
    await type('edle');
    await press('Enter');
    const { meta } = await waitFor({ text: 'needle', timeout: 0.2 });
    assert.deepEqual([meta.matched, meta.timed_out], [false, true]);
    const waiting = waitFor({ regex: '^needle' });
    await send('');
    assert.equal((await waiting).meta.matched, true);

    await send('clear', { timeout: 0 });
    assert.equal((await waitFor({ text: 'needle', gone: true })).meta.matched, true);
  });

  test('wait_for with no condition outlasts a quiet program', async (t) => {
    const { send, shows, waitFor } = await start(t);
    const quiet = gate(t);
    await send(`echo started$?; ${quiet.command}; echo over`, { timeout: 0 });
    await quiet.reached();
    await shows('%0', 'started0');
    const early = await waitFor({ timeout: 1 });
    assert.deepEqual([early.output, early.meta.timed_out], ['started0', true]);
    const waiting = waitFor({});
    await quiet.open();
    assert.equal((await waiting).output, 'over\n>');
  });

  test('the screen, the last lines and the history', async (t) => {
    const { call, sendUntil } = await start(t);
    await sendUntil('seq 40', '^40\\n>');
    assert.equal((await call('getContent', { visibleOnly: true })).output, `${numbers(32, 40)}\n>`);
    assert.equal((await call('getContent')).output, `> seq 40\n${numbers(1, 40)}\n>`);
    assert.equal((await call('get_screen', { lines: 3 })).output, '39\n40\n>');
    assert.equal((await call('scroll_back', { pages: 2 })).output, numbers(12, 31));
  });

  test('text and keys arrive exactly, in the modes that the program set', async (t) => {
    const { type, press, send, sendUntil, env } = await start(t);
    await sendUntil(String.raw`stty raw -echo; printf '\033[?1h\033[?2004hgo'; cat > got`, '^go');
    const text = '-l; Enter #{pid} $(id) "\\\t日本\x1b\n;';
    await type(text, { timeout: 0 });
    await press('Up Escape Ctrl+C Ctrl+Space', { repeat: 2, timeout: 0 });
    await send('a\r\nb\x1b[201~\nc', { timeout: 0 });
    const got = () => fs.readFileSync(path.join(env.HOME, 'got'), 'utf8');
    await until(() => got().endsWith('~\r'));
    assert.equal(got(), `${text}${'\x1bOA\x1b\x03\0'.repeat(2)}\x1b[200~a\rb[201~\rc\x1b[201~\r`);
  });

  test('a full-screen program gives its screen', needs('vim'), async (t) => {
    const { sendUntil, type, press } = await start(t);
    await sendUntil('vim -u NONE -N -n', '^~');
    assert.match((await type('ihello')).output, /^hello\n~/);
    assert.match((await press('Escape 0 x')).output, /^ello\n~/);
  });

  test('input reaches only its pane: moved, synchronized or in copy mode', async (t) => {
    const { tmux, shows, sendUntil } = await start(t);
    tmux('new-window', SHELL, ';', 'join-pane', '-s', '%0', '-t', '%1');
    tmux('set', '-w', 'synchronize-panes', 'on', ';', 'copy-mode', '-t', '%0', ';', 'set-buffer', 'copied');
    await shows('%1', '>');
    await sendUntil('echo $((6 * 7))', '^42');
    assert.equal(tmux('capture-pane', '-p', '-t', '%1'), '>');
    assert.equal(tmux('list-buffers', '-F', '#{buffer_sample}'), 'copied');
  });

  test('get_screen falls back on the pane that the person is looking at', async (t) => {
    const { tmux, shows, call, env } = await startWithTmux(t);
    tmux('new-window', 'echo in front; cat', ';', 'new-session', '-d', '-s', 'unseen', 'cat');
    const client = spawn('tmux', ['-C', 'attach', '-t', 'work'], { env, stdio: ['pipe', 'ignore', 'ignore'] });
    defer(t, () => client.kill());
    await until(() => tmux('list-clients'));
    await shows('%1', 'in front');
    const { output, meta } = await call('get_screen');
    assert.deepEqual([meta.session_id, output], ['tmux:%1', 'in front']);
  });

  test('a password stays out of replies and of the audit log', async (t) => {
    const log = path.join(tempDir(t), 'audit.jsonl');
    const { sendUntil, send, waitFor } = await start(t, { args: ['--audit-log', log] });
    await sendUntil('read -sp "Key? " key; echo ${#key}', '^Key');
    assert.doesNotMatch((await send('hunter2')).text, /hunter2/);
    assert.ok((await waitFor({ text: 'Key? 7' })).meta.matched);
    assert.match(fs.readFileSync(log, 'utf8'), /read -sp/);
    assert.doesNotMatch(fs.readFileSync(log, 'utf8'), /hunter2/);
  });

  test('what cannot be done is refused, and nothing is typed', async (t) => {
    const { call, tmux, sendUntil } = await start(t);
    await sendUntil('clear; echo go; cat', '^go');
    const refused = async (tool, args, reason) => {
      const reply = await call(tool, { session_id: 'tmux:%0', ...args });
      assert.ok(reply.isError, tool);
      assert.match(reply.text, reason);
    };
    await refused('persistent_shell', { command: 'ls' }, /tmux session cannot.*send_input/);
    await refused('send_mouse', { action: 'click', x: 0, y: 0 }, /tmux session cannot be sent mouse/);
    await refused('session_manager', { action: 'close' }, /person's own terminal/);
    await refused('startRecording', {}, /cannot be recorded/);
    await refused('sendKey', { key: 'a Entr' }, /Entr/);
    await refused('send_input', { text: 'x'.repeat(5000) }, /line mode/);
    tmux('select-pane', '-d');
    await refused('send_input', { text: 'x' }, /select-pane -e/);
    assert.equal(tmux('capture-pane', '-p'), 'go');
  });

  test('a pane that ends, kept or closed, ends the wait', async (t) => {
    const { tmux, shows, send, waitFor, panes } = await start(t);
    tmux('set', '-w', 'remain-on-exit', 'on', ';', 'new-window', SHELL);
    await send('exit 3', { timeout: 0 });
    const { meta } = await waitFor({ text: 'never' });
    assert.deepEqual([meta.state, meta.matched], ['ended', false]);
    // tmux 3.3 sometimes misses a child's end, and collects the status only when another child ends.
    await until(async () => (tmux('run-shell', 'true'), (await waitFor({})).meta.exit_code === 3));
    assert.match((await send('ls')).text, /has ended/);

    await shows('%1', '>');
    assert.equal((await send('exit', { session_id: 'tmux:%1' })).meta.state, 'ended');
    assert.equal((await panes()).length, 1);
  });

  test('a subscriber hears of output', async (t) => {
    const { client, tmux } = await start(t);
    const updates = [];
    client.fallbackNotificationHandler = async ({ params }) => updates.push(params?.uri);
    const { uri } = (await client.listResources()).resources.find(({ name }) => name.includes('tmux:%0'));
    await client.subscribeResource({ uri });
    await until(() => (tmux('send-keys', 'x'), updates.includes(uri)));
    assert.match((await client.readResource({ uri })).contents[0].text, /^> x/);
  });

  test('a stopped tmux server costs one call its time limit', async (t) => {
    const { tmux, call, run } = await start(t);
    const pid = Number(tmux('display', '-p', '#{pid}'));
    process.kill(pid, 'SIGSTOP');
    defer(t, () => process.kill(pid, 'SIGCONT'));
    const stuck = call('getContent');
    assert.equal((await run('echo alive', { session_id: 'own' })).output, 'alive');
    assert.match((await stuck).text, /tmux gave no answer in 10s/);
  });
});

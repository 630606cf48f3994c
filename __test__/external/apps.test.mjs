// Terminal.app and iTerm2 through the tools, with a model of both behind `osascript`.
import assert from 'node:assert/strict';
import path from 'node:path';
import { describe, test } from 'node:test';
import { ITERM, TERMINAL, installOsascript, sampleDesktop } from '../support/mac-apps.mjs';
import { isolatedEnv, startServer, tempDir } from '../support/server.mjs';

const logs = (desktop) => desktop[TERMINAL].windows[0].tabs[0];
const left = (desktop) => desktop[ITERM].windows[0].tabs[0].sessions[0];

async function start(t, prepare = () => {}) {
  const [dir, initial] = [tempDir(t), sampleDesktop()];
  prepare(initial);
  const desktop = installOsascript(dir, initial);
  return { ...(await startServer(t, { env: { PATH: [dir, isolatedEnv(t).PATH].join(path.delimiter) } })), desktop };
}

describe('Terminal.app and iTerm2', { concurrency: 2 }, () => {
  test('tabs and panes are listed, with a state only where the app knows it', async (t) => {
    const { sessions } = await (await start(t)).json('list_sessions');
    const rows = sessions.map((row) => [row.session_id, row.kind, row.state, row.foreground ?? '', row.cwd ?? '', row.window_id, row.tab_id]);
    assert.deepEqual(rows.sort(), [
      ['iterm2:A-1', 'iterm2', 'unknown', '', '', '21', '1'],
      ['iterm2:B-2', 'iterm2', 'unknown', '', '', '21', '1'],
      ['iterm2:C-3', 'iterm2', 'idle', 'zsh', '/Users/me/site', '21', '2'],
      ['terminal-app:ttys901', 'terminal-app', 'unknown', 'zsh', '', '11', '1'],
      ['terminal-app:ttys902', 'terminal-app', 'unknown', 'zsh', '', '11', '2'],
      ['terminal-app:ttys903', 'terminal-app', 'unknown', 'node', '', '13', '1'],
    ]);
  });

  test('get_screen falls back on the frontmost tab', async (t) => {
    const { call } = await start(t, (desktop) => (desktop[TERMINAL].windows[0].tabs[1].text = 'in front'));
    const { output, meta } = await call('get_screen');
    assert.deepEqual([meta.session_id, output], ['terminal-app:ttys902', 'in front']);
  });

  for (const [session_id, bundle, pane] of [['terminal-app:ttys901', TERMINAL, logs], ['iterm2:A-1', ITERM, left]]) {
    test(`${session_id}: the screen, and more history than one copy holds`, async (t) => {
      const lines = Array.from({ length: 2100 }, (_, n) => String(n));
      const { call } = await start(t, (desktop) => (pane(desktop).text = lines.join('\n')));
      const read = async (tool, args) => (await call(tool, { session_id, ...args })).output.split('\n');
      assert.deepEqual(await read('getContent', { visibleOnly: true }), lines.slice(-5));
      assert.deepEqual(await read('getContent', { max_chars: 20_000 }), lines);
      assert.deepEqual(await read('scroll_back'), lines.slice(-10, -5));
      assert.equal((await call('scroll_back', { session_id, pages: 410 })).meta.total_lines, 2050);
    });

    test(`${session_id}: text stays text, and follows its tab to another window`, async (t) => {
      const text = '-e "); quit(); (\' \\ `${x}` 日本';
      const { call, send, desktop } = await start(t, (desktop) => (pane(desktop).answers = { [text]: 'done' }));
      await call('set_active_session', { session_id });
      desktop.change(({ [bundle]: { windows } }) => windows.unshift({ id: 50, tabs: [windows[0].tabs.shift()] }));
      assert.equal((await send(text)).output, 'done\n$');
      assert.equal(pane(desktop.read()).received.join(''), `${text}\r`);
      assert.equal((await call('wait_for', { text: 'done' })).meta.matched, true);
      assert.equal((await call('wait_for', { text: 'quit', timeout: 0.1 })).meta.matched, false);
    });
  }

  test('iTerm2 takes any key, and Terminal.app only what ends in Enter', async (t) => {
    const { type, press, send, desktop } = await start(t);
    const [iterm, terminal] = ['iterm2:A-1', 'terminal-app:ttys901'].map((session_id) => ({ session_id, timeout: 0 }));
    await type('a', iterm);
    await press('Up Ctrl+C', iterm);
    for (const reply of [await type('a', terminal), await send('a', { execute: false, ...terminal })]) {
      assert.match(reply.text, /terminal-app session cannot be typed into without Enter/);
    }
    await press('Ctrl+C Enter', terminal);
    assert.deepEqual([left, logs].map((pane) => pane(desktop.read()).received), [['a', '\x1b[A\x03'], ['\x03\r']]);
  });

  test('a denied permission says where to grant it, and hides no other app', async (t) => {
    const { call } = await start(t, (desktop) => (desktop[TERMINAL].denied = true));
    const where = /Privacy & Security > Automation, turn on Terminal/;
    assert.match((await call('getContent', { session_id: 'terminal-app:ttys901' })).text, where);
    const { text } = await call('list_sessions');
    assert.match(text, /iterm2:A-1/);
    assert.match(text, where);
  });
});

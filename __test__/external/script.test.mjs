// The script that osascript runs, against a model of each app.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ITERM, TERMINAL, runScript, sampleDesktop } from '../support/mac-apps.mjs';
import { root } from '../support/programs.mjs';

const source = fs.readFileSync(path.join(root, 'src', 'host', 'external', 'unix', 'apps.js'), 'utf8');
const ask = (desktop, request, beforeEvent) =>
  JSON.parse(runScript(`${source}var REQUEST = "${encodeURIComponent(JSON.stringify(request))}";`, desktop, beforeEvent));
const list = (desktop, app) => ask(desktop, { app, action: 'list' });

/** The panes that were typed into, as { tty: what they got }. */
function typedInto(desktop) {
  const tabs = Object.values(desktop).flatMap((app) => app.windows.flatMap((window) => window.tabs ?? []));
  const panes = tabs.flatMap((tab) => tab.sessions ?? tab).filter((pane) => pane.received);
  return Object.fromEntries(panes.map((pane) => [pane.tty, pane.received]));
}

test('one call lists every tab and split pane, past a window without tabs', () => {
  const places = (app) => list(sampleDesktop(), app).map(({ name, window, tab, title }) => [name, window, tab, title]);
  assert.deepEqual(places('terminal-app'), [
    ['ttys901', 11, 1, 'logs'],
    ['ttys902', 11, 2, 'site — vim'],
    ['ttys903', 13, 1, 'api'],
  ]);
  assert.deepEqual(places('iterm2'), [
    ['A-1', 21, 1, 'left'],
    ['B-2', 21, 1, 'right'],
    ['C-3', 21, 2, 'site'],
  ]);
});

test('the frontmost pane is in the app that the person is in', () => {
  const desktop = sampleDesktop();
  const front = () =>
    ['iterm2', 'terminal-app'].flatMap((app) => list(desktop, app).flatMap((pane) => (pane.frontmost ? pane.name : [])));
  assert.deepEqual(front(), ['ttys902']);
  [desktop[TERMINAL].frontmost, desktop[ITERM].frontmost] = [false, true];
  assert.deepEqual(front(), ['B-2']);
});

test('an app that is not running is not launched, and one that is not installed is no error', () => {
  const desktop = { [TERMINAL]: { ...sampleDesktop()[TERMINAL], running: false } };
  for (const app of ['terminal-app', 'iterm2']) {
    assert.deepEqual(list(desktop, app), []);
    assert.equal(ask(desktop, { app, action: 'write', name: 'ttys901', text: 'ls\r' }), null);
  }
  assert.equal(desktop[TERMINAL].launched, undefined);
});

test('a tab whose shell has ended gives its device up to a newer one', () => {
  const desktop = sampleDesktop();
  Object.assign(desktop[TERMINAL].windows[0].tabs[0], { tty: '/dev/ttys903', processes: [] });
  ask(desktop, { app: 'terminal-app', action: 'write', name: 'ttys903', text: 'ls\r' });
  assert.deepEqual(desktop[TERMINAL].windows[2].tabs[0].received, ['ls\r']);
  assert.equal(list(desktop, 'terminal-app').length, 2);
});

for (const [app, bundle, name, tty] of [
  ['terminal-app', TERMINAL, 'ttys901', '/dev/ttys901'],
  ['iterm2', ITERM, 'A-1', '/dev/ttys904'],
]) {
  test(`${app}: text reaches its own pane at whichever moment the tabs are reordered`, () => {
    for (let moment = 0; moment < 8; moment++) {
      const desktop = sampleDesktop();
      let events = 0;
      const reorder = () => events++ === moment && desktop[bundle].windows[0].tabs.reverse();
      assert.equal(ask(desktop, { app, action: 'write', name, text: 'ls\r' }, reorder), true);
      assert.deepEqual(typedInto(desktop), { [tty]: ['ls\r'] });
    }
  });

  test(`${app}: text for a tab that closes meanwhile goes nowhere`, () => {
    for (let moment = 0; moment < (app === 'iterm2' ? 3 : 4); moment++) {
      const desktop = sampleDesktop();
      let events = 0;
      const close = () => events++ === moment && desktop[bundle].windows[0].tabs.shift();
      assert.equal(ask(desktop, { app, action: 'write', name, text: 'ls\r' }, close), null);
      assert.deepEqual(typedInto(desktop), {});
    }
  });
}

test('a read gives the screen and as much history as was asked for', () => {
  const desktop = sampleDesktop();
  desktop[ITERM].windows[0].tabs[0].sessions[0].text = `a\nb\nc\nd\n${'e'.repeat(200)}\n$ \ud83d`;
  const { lines, onScreen, cut } = ask(desktop, { app: 'iterm2', action: 'read', name: 'A-1', history: 1 });
  assert.deepEqual({ lines, onScreen, cut }, { lines: ['c', 'd', 'e'.repeat(200), '$ \ufffd'], onScreen: 3, cut: true });
});

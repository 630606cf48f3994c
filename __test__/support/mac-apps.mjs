// A model of Terminal.app and iTerm2 as JavaScript for Automation shows them, with only the terms that
// their scripting dictionaries have. As there, a specifier is a recipe that is followed anew at each event.
//
// A desktop is plain data: { [bundle id]: { running, denied, frontmost, windows } }. A pane's `text` is
// its history and screen. It echoes what it is sent, prints `answers[line]`, and keeps all in `received`.
import fs from 'node:fs';
import path from 'node:path';
import vm from 'node:vm';

export const TERMINAL = 'com.apple.Terminal';
export const ITERM = 'com.googlecode.iterm2';

function fail(errorNumber, message) {
  throw Object.assign(new Error(message), { errorNumber });
}

function receive(pane, text) {
  (pane.received ??= []).push(text);
  for (const key of text) {
    const answer = pane.answers?.[pane.text.slice(pane.text.lastIndexOf('$ ') + 2)];
    pane.text += key === '\r' ? `\n${answer ? `${answer}\n` : ''}$ ` : key;
  }
}

/** The pane's lines, down to the bottom of its screen. */
function padded({ text, rows }) {
  const lines = text.split('\n');
  return [...lines, ...Array(Math.max(rows - lines.length, 0)).fill('')];
}

const stored = (...names) => Object.fromEntries(names.map((name) => [name, (object) => object[name] ?? null]));

const dictionaries = {
  [TERMINAL]: {
    application: {
      elements: { windows: 'window' },
      properties: stored('frontmost'),
      commands: {
        doScript(app, text, options) {
          const tab = options?.in?.[RESOLVE]();
          if (tab) receive(tab, `${text}\r`);
          else app.windows.unshift({ id: 999, tabs: [{ received: [text] }] });
        },
      },
    },
    window: { elements: { tabs: 'tab' }, properties: stored('id', 'name') },
    tab: {
      properties: {
        ...stored('tty', 'processes', 'selected', 'customTitle'),
        numberOfColumns: (tab) => tab.cols,
        numberOfRows: (tab) => tab.rows,
        history: (tab) => `${padded(tab).join('\n')}\n`,
        contents: (tab) => `${padded(tab).slice(-tab.rows).join('\n')}\n`,
      },
    },
  },
  [ITERM]: {
    application: { elements: { windows: 'window' }, properties: stored('frontmost') },
    window: {
      elements: { tabs: 'tab' },
      properties: {
        ...stored('id', 'name'),
        currentSession: (window) => window.tabs.flatMap((tab) => tab.sessions).find((each) => each.selected),
      },
      types: { currentSession: 'session' },
    },
    tab: { elements: { sessions: 'session' } },
    session: {
      properties: {
        ...stored('id', 'name', 'tty', 'rows'),
        isAtShellPrompt: (session) => session.atPrompt ?? false,
        columns: (session) => session.cols,
        contents: (session) => `${padded(session).join('\n')}\n`,
      },
      commands: {
        write: (session, { text, newline = true }) => receive(session, newline ? `${text}\r` : text),
        variable: (session, { named }) => session.variables?.[named] ?? null,
      },
    },
  },
};

const RESOLVE = Symbol('resolve');

/** Maps over the members of nested collections. */
const each = (value, change) => (Array.isArray(value) ? value.map((member) => each(member, change)) : change(value));

function application(bundle, app, beforeEvent) {
  const event = (act) => {
    if (!app.running) app.launched = app.running = true;
    if (app.denied) fail(-1743, 'Not authorized to send Apple events.');
    beforeEvent();
    return structuredClone(act());
  };
  const specifier = (type, resolve) => {
    const { elements = {}, properties = {}, commands = {}, types = {} } = dictionaries[bundle][type] ?? {};
    const found = () => resolve() ?? fail(-1728, "Can't get object.");
    const get = (_, name) => {
      if (name === RESOLVE) return resolve;
      if (name === 'running' && type === 'application') return () => app.running === true;
      if (name === 'byId') return (id) => specifier(type, () => found().find((member) => member.id === id));
      if (name === 'whose') {
        const fits = (test) => (member) => Object.keys(test).every((key) => properties[key](member) === test[key]);
        return (test) => specifier(type, () => found().filter(fits(test)));
      }
      if (/^\d+$/.test(name)) return specifier(type, () => found()[name]);
      if (name in elements) {
        const members = (object) => object[name] ?? fail(-10000, 'AppleEvent handler failed.');
        return specifier(elements[name], () => each(found(), members));
      }
      if (name in properties) return specifier(types[name], () => each(found(), properties[name]));
      if (name in commands) return (...args) => event(() => commands[name](found(), ...args));
      return fail(-1708, `A ${type} does not understand ${name}.`);
    };
    return new Proxy(() => {}, { get, apply: () => event(type ? found : resolve) });
  };
  return specifier('application', () => app);
}

/** Runs a script as osascript would. `beforeEvent` may change the desktop under it. */
export function runScript(source, desktop, beforeEvent = () => {}) {
  const Application = (bundle) =>
    application(bundle, desktop[bundle] ?? fail(-2700, "Application can't be found."), beforeEvent);
  const context = vm.createContext({ Application });
  vm.runInContext(source, context);
  return context.run();
}

function save(file, desktop) {
  fs.writeFileSync(`${file}.${process.pid}`, JSON.stringify(desktop));
  fs.renameSync(`${file}.${process.pid}`, file);
}

/** `osascript -l JavaScript -` on the desktop in `file`. It takes no argument, which every user could see. */
export function osascript(file) {
  if (process.argv.slice(2).join(' ') !== '-l JavaScript -') throw new Error('osascript: unexpected arguments');
  const before = fs.readFileSync(file, 'utf8');
  const desktop = JSON.parse(before);
  try {
    console.log(runScript(fs.readFileSync(0, 'utf8'), desktop));
  } catch (error) {
    console.error(`execution error: Error: ${error.message} (${error.errorNumber ?? -2700})`);
    process.exitCode = 1;
  }
  if (JSON.stringify(desktop) !== before) save(file, desktop);
}

/** Puts an `osascript` that controls `desktop` in `dir`. */
export function installOsascript(dir, desktop) {
  const file = path.join(dir, 'desktop.json');
  save(file, desktop);
  const program = `import(${JSON.stringify(import.meta.url)}).then((model) => model.osascript(${JSON.stringify(file)}));`;
  fs.writeFileSync(path.join(dir, 'osascript'), `#!/usr/bin/env node\n${program}\n`, { mode: 0o755 });
  const read = () => JSON.parse(fs.readFileSync(file, 'utf8'));
  return {
    read,
    change(edit) {
      const now = read();
      edit(now);
      save(file, now);
    },
  };
}

/** Both apps running, with the person in Terminal.app. No real terminal has these devices. */
export function sampleDesktop() {
  const pane = (number, more) => ({ tty: `/dev/ttys90${number}`, cols: 80, rows: 5, text: '$ ', ...more });
  const tab = (number, more) => pane(number, { processes: ['login', '-zsh'], selected: false, ...more });
  const variables = { 'session.path': '/Users/me/site', 'session.jobName': 'zsh' };
  return {
    [TERMINAL]: {
      running: true,
      frontmost: true,
      windows: [
        { id: 11, name: 'site — vim', tabs: [tab(1, { customTitle: 'logs' }), tab(2, { selected: true })] },
        // Terminal.app keeps such windows, unseen and without tabs.
        { id: 12, name: '' },
        { id: 13, name: 'api', tabs: [tab(3, { selected: true, processes: ['login', '-zsh', 'node'] })] },
      ],
    },
    [ITERM]: {
      running: true,
      frontmost: false,
      windows: [
        {
          id: 21,
          tabs: [
            { sessions: [pane(4, { id: 'A-1', name: 'left' }), pane(5, { id: 'B-2', name: 'right', selected: true })] },
            { sessions: [pane(6, { id: 'C-3', name: 'site', atPrompt: true, variables })] },
          ],
        },
      ],
    },
  };
}

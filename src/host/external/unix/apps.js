// Lists, reads and types into Terminal.app and iTerm2. osascript runs this as JavaScript for Automation,
// with a line added that sets REQUEST, and prints the answer in JSON.
//
// `a.b` only names something. `a.b()` asks the app, which takes milliseconds, and on a collection it
// asks about every member at once.
/* global Application, REQUEST */
'use strict';

/**
 * @typedef {object} Pane
 * @property {string} name What follows the colon in the session's id.
 * @property {() => object} describe
 * @property {() => boolean} isSelected Whether it is the one that its window shows.
 * @property {() => { lines: string[], onScreen: number }} read
 * @property {(text: string) => void} write
 *
 * @typedef {object} Request
 * @property {keyof typeof APPS} app
 * @property {'list' | 'read' | 'write'} action
 * @property {string} name
 * @property {number | null} history
 * @property {string} text
 */

const APPS = {
  'terminal-app': { bundle: 'com.apple.Terminal', panes: terminalTabs },
  iterm2: { bundle: 'com.googlecode.iterm2', panes: itermSessions },
};

/** No such object, no such index, and what Terminal.app says of a window that has no tabs. */
const ABSENT = [-1728, -1719, -10000];

/**
 * A tab has no id, and its position changes, so it goes by its terminal device.
 * @param {any} app @param {any} window @returns {Pane[]}
 */
function terminalTabs(app, window) {
  /** @type {string[]} */
  const ttys = window.tabs.tty();
  /** @type {string[][]} */
  const processes = window.tabs.processes();
  return ttys.flatMap((tty, index) => {
    // A tab whose shell has ended still names its device, which a newer tab may have by now.
    if (!tty || !processes[index]?.length) return [];
    // The app resolves this anew for each request, so a tab that has just moved is not mistaken.
    const tab = window.tabs.whose({ tty })[0];
    return {
      name: tty.replace('/dev/', ''),
      describe: () => ({
        title: tab.selected() ? window.name() : tab.customTitle(),
        tab: index + 1,
        tty,
        cols: tab.numberOfColumns(),
        rows: tab.numberOfRows(),
        foreground: processes[index].slice(-1)[0],
      }),
      isSelected: () => tab.selected(),
      read: () => ({ lines: lines(tab.history().trimEnd()), onScreen: lines(tab.contents().trimEnd()).length }),
      write(text) {
        // This throws if the tab is gone, where `do script` might run the text in a new window.
        tab.tty();
        // `do script` presses Enter itself.
        app.doScript(text.replace(/[\r\n]$/, ''), { in: tab });
      },
    };
  });
}

/** @param {any} _app @param {any} window @returns {Pane[]} */
function itermSessions(_app, window) {
  /** @type {string[][]} */
  const tabs = window.tabs.sessions.id();
  return tabs.flatMap((ids, index) =>
    ids.map((id) => {
      const session = window.tabs[index].sessions.byId(id);
      return {
        name: id,
        describe: () => ({
          title: session.name(),
          tab: index + 1,
          tty: session.tty(),
          cols: session.columns(),
          rows: session.rows(),
          cwd: session.variable({ named: 'session.path' }),
          foreground: session.variable({ named: 'session.jobName' }),
          atPrompt: session.isAtShellPrompt(),
        }),
        isSelected: () => window.currentSession.id() === id,
        read() {
          // The dictionary calls this the visible text, but it is the history too, with wrapped lines joined.
          const all = lines(session.contents().replace(/\n$/, ''));
          return { lines: all, onScreen: linesThatFit(all, session.columns(), session.rows()) };
        },
        write: (text) => session.write({ text, newline: false }),
      };
    }),
  );
}

/** @param {string} text */
function lines(text) {
  return text ? text.split(/\r\n?|\n/) : [];
}

/** How many of the last lines a screen holds. @param {string[]} all @param {number} cols @param {number} rows */
function linesThatFit(all, cols, rows) {
  let count = 0;
  while (count < all.length && rows > 0) {
    count += 1;
    rows -= Math.ceil(all[all.length - count].trimEnd().length / cols) || 1;
  }
  return count;
}

/** The app, if it is installed and running. Asking it anything else would launch it. @param {string} bundle */
function running(bundle) {
  try {
    const app = Application(bundle);
    return app.running() ? app : null;
  } catch {
    return null;
  }
}

/** Whether the person is in one of the other apps. @param {string} bundle */
function anotherIsInFront(bundle) {
  try {
    return Object.values(APPS).some((other) => other.bundle !== bundle && running(other.bundle)?.frontmost());
  } catch {
    return false;
  }
}

/** `null` if what `ask` is about has closed or moved. @template T @param {() => T} ask */
function unlessAbsent(ask) {
  try {
    return ask();
  } catch (error) {
    if (ABSENT.includes(/** @type {any} */ (error).errorNumber)) return null;
    throw error;
  }
}

/** Every pane, from the front window to the back. @param {Request} request */
function* allPanes(request) {
  const { bundle, panes } = APPS[request.app];
  const app = running(bundle);
  for (const window of app?.windows.id() ?? []) {
    if (window === null) continue;
    for (const pane of unlessAbsent(() => panes(app, app.windows.byId(window))) ?? []) yield { pane, window };
  }
}

/** @param {Request} request */
function list(request) {
  const all = [...allPanes(request)];
  const front = anotherIsInFront(APPS[request.app].bundle) ? null : all[0]?.window;
  const describe = (/** @type {typeof all[0]} */ { pane, window }) => ({
    ...pane.describe(),
    name: pane.name,
    window,
    frontmost: window === front && pane.isSelected(),
  });
  return all.flatMap((each) => unlessAbsent(() => describe(each)) ?? []);
}

/** Reads or writes one pane. `null` if it is not found. @param {Request} request */
function visit(request) {
  for (const { pane, window } of allPanes(request)) {
    if (pane.name !== request.name) continue;
    return unlessAbsent(() => {
      if (request.action === 'write') {
        pane.write(request.text);
        return true;
      }
      const { lines, onScreen } = pane.read();
      const start = Math.max(lines.length - onScreen - (request.history ?? Infinity), 0);
      return { ...pane.describe(), name: pane.name, window, lines: lines.slice(start), onScreen, cut: start > 0 };
    });
  }
  return null;
}

// eslint-disable-next-line no-unused-vars -- osascript calls it.
function run() {
  /** @type {Request} */
  const request = JSON.parse(decodeURIComponent(REQUEST));
  // A pane that moves while it is looked for is missed, so only a second miss means that it is gone.
  const answer = request.action === 'list' ? list(request) : (visit(request) ?? visit(request));
  // Half of a surrogate pair is not text to a strict parser.
  return JSON.stringify(answer, (_, value) => (typeof value === 'string' ? value.replace(/\p{Cs}/gu, '\ufffd') : value));
}

// The list of sessions: those that need the person, and then each project's.

import { keyOf } from './api.js';
import { dotted, element, fromTemplate, setText, showItems } from './dom.js';

/** @import { Session } from './api.js' */

/** @typedef {{ key: string, title: string, sessions: Session[] }} Group */

/** @param {Session} session */
function stateOf({ link, state, prompt, kind, exit_code: code }) {
  if (link !== 'open') return link === 'closed' ? 'closed' : 'not answering';
  if (prompt) return prompt.is_password ? 'needs password' : 'needs input';
  if (state === 'ended') return `ended, exit ${code}`;
  if (state.startsWith('needs_')) return 'interactive';
  return state === 'unknown' || (kind === 'one-shot' && state === 'idle') ? '' : state;
}

/**
 * The folder's name, with as many parents as it takes to tell it from the others.
 * @param {string} project
 * @param {string[]} projects
 */
function shortName(project, projects) {
  /** @type {(path: string, count: number) => string} */
  const end = (path, count) => path.split(/[/\\]/).slice(-count).join('/');
  for (let count = 1; count < project.length; count++) {
    const name = end(project, count);
    if (name && projects.every((other) => other === project || end(other, count) !== name)) return name;
  }
  return project;
}

/**
 * @param {Session[]} sessions
 * @param {Session | undefined} chosen
 * @param {(key: string) => void} choose
 */
export function showList(sessions, chosen, choose) {
  const projects = [...new Set(sessions.map(({ project }) => project))].sort();
  /** @type {Group[]} */
  const groups = [
    { key: 'waiting', title: 'Needs you', sessions: sessions.filter(({ prompt }) => prompt) },
    ...projects.map((project) => ({
      key: `in ${project}`,
      title: shortName(project, projects),
      sessions: sessions.filter((session) => session.project === project && !session.prompt),
    })),
  ];

  /** @param {Session} session */
  function createRow(session) {
    const row = fromTemplate('#row');
    row.addEventListener('click', () => choose(keyOf(session)));
    return row;
  }

  /** @type {(row: HTMLElement, session: Session) => void} */
  function updateRow(row, session) {
    const { address, session_id: id, project, prompt, foreground, name, login, kept, kind, ports, failed } = session;
    const isAmbiguous = sessions.some((it) => it.session_id === id && it.project === project && it.address !== address);
    const button = element('button', row);
    button.dataset.state = stateOf(session);
    button.setAttribute('aria-current', String(session === chosen));
    setText(element('.id', row), isAmbiguous ? address : id);
    setText(element('.state', row), stateOf(session));
    setText(element('.name', row), prompt ? dotted(shortName(project, projects), prompt.line || foreground) : dotted(...new Set([foreground, name])));
    const failures = failed > 0 && `${failed} failed`;
    const tags = [login, kept && 'kept', kind === 'shared' && 'shared', ...ports.map((port) => `:${port}`), failures];
    showItems(element('.tags', row), tags.filter(Boolean).map(String), String, (textContent) =>
      Object.assign(document.createElement('span'), { textContent, className: textContent === failures ? 'failed' : '' }),
    );
  }

  const focused = document.activeElement?.closest('#sessions li');
  showItems(
    element('#sessions'),
    groups.filter((group) => group.sessions.length > 0),
    (group) => group.key,
    () => fromTemplate('#group'),
    (section, group) => {
      setText(element('h2', section), group.title);
      element('h2', section).title = group.key === 'waiting' ? '' : group.sessions[0].project;
      showItems(element('ul', section), group.sessions, keyOf, createRow, updateRow);
    },
  );
  // A row that has moved keeps the focus.
  if (focused instanceof HTMLElement && !focused.contains(document.activeElement)) {
    element(`#sessions li[data-key="${CSS.escape(focused.dataset.key ?? '')}"] button`)?.focus();
  }
}

// The list of sessions: those that need the person, and then each project's.

import { keyOf, needOf } from './api.js';
import { dotted, element, fromTemplate, setText, showItems } from './dom.js';

/** @import { Question, Session } from './api.js' */

/** @typedef {{ key: string, title: string, sessions: (Session | Question)[] }} Group */

/** @param {Session} session */
function stateOf(session) {
  const { link, state, kind, exit_code: code } = session;
  if (link !== 'open') return link === 'closed' ? 'closed' : 'not answering';
  if (needOf(session)) return `needs ${needOf(session)}`;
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
 * @param {Question[]} questions
 * @param {Session | undefined} chosen
 * @param {(key: string) => void} choose
 */
export function showList(sessions, questions, chosen, choose) {
  const projects = [...new Set(sessions.map(({ project }) => project))].sort();
  /** @type {Group[]} */
  const groups = [
    { key: 'waiting', title: 'Needs you', sessions: [...questions, ...sessions.filter(needOf)] },
    ...projects.map((project) => ({
      key: `in ${project}`,
      title: shortName(project, projects),
      sessions: sessions.filter((session) => session.project === project && !needOf(session)),
    })),
  ];

  /** @param {Session | Question} item */
  function createRow(item) {
    const row = fromTemplate('#row');
    row.addEventListener('click', () => ('link' in item ? choose(keyOf(item)) : element(`.question[data-key="${CSS.escape(item.id)}"]`).focus()));
    if ('link' in item) return row;
    element('button', row).dataset.state = 'needs approval';
    setText(element('.id', row), item.session_id ?? 'one-shot');
    setText(element('.state', row), 'needs approval');
    setText(element('.name', row), item.command);
    return row;
  }

  /** @type {(row: HTMLElement, session: Session | Question) => void} */
  function updateRow(row, session) {
    if (!('link' in session)) return;
    const { address, session_id: id, project, prompt, foreground, name, login, kept, kind, ports, failed, said, link } = session;
    const isAmbiguous = sessions.some((it) => it.session_id === id && it.project === project && it.address !== address);
    const button = element('button', row);
    button.dataset.state = stateOf(session);
    button.setAttribute('aria-current', String(session === chosen));
    setText(element('.id', row), isAmbiguous ? address : id);
    setText(element('.state', row), stateOf(session));
    const about = needOf(session) ? [shortName(project, projects), said?.message || prompt?.line || foreground, said?.title] : new Set([foreground, name]);
    setText(element('.name', row), dotted(...about));
    const progress = link === 'open' && typeof said?.progress === 'number' && `${said.progress}%`;
    const failures = failed > 0 && `${failed} failed`;
    const tags = [progress, login, kept && 'kept', kind === 'shared' && 'shared', ...ports.map((port) => `:${port}`), failures];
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
      element('h2', section).title = group.key === 'waiting' ? '' : group.key.slice('in '.length);
      showItems(element('ul', section), group.sessions, (it) => ('link' in it ? keyOf(it) : it.id), createRow, updateRow);
    },
  );
  // A row that has moved keeps the focus.
  if (focused instanceof HTMLElement && !focused.contains(document.activeElement)) {
    element(`#sessions li[data-key="${CSS.escape(focused.dataset.key ?? '')}"] button`)?.focus();
  }
}

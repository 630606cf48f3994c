// Calls a person who is looking elsewhere: by the tab's title, and by a notification if they allow it.

import { keyOf, needOf } from './api.js';
import { element } from './dom.js';

/** @import { Question, Session } from './api.js' */

/** An agent answers most of its programs' questions itself, within this time. */
const AGENTS_TURN_MS = 5000;

const button = element('#notify');
/** @type {Map<string, { since: number, notification?: Notification }>} */
const calls = new Map();

const permission = () => globalThis.Notification?.permission;

button.addEventListener('click', () => Notification.requestPermission());

/**
 * @param {Session[]} sessions
 * @param {Question[]} questions
 * @param {(key: string) => void} choose
 */
export function callPerson(sessions, questions, choose) {
  // A notification is kept by the system and shown on a locked screen, so it quotes no command or prompt.
  const needs = [
    ...questions.map(({ id }) => ({ tag: id, body: 'A command needs your approval.', delay: 0, key: '' })),
    ...sessions.flatMap((session) => {
      const need = needOf(session);
      if (!need) return [];
      const [what, delay] = [need === 'password' ? 'a password' : need, need === 'input' ? AGENTS_TURN_MS : 0];
      return { tag: `${what} ${keyOf(session)}`, body: `${session.session_id} needs ${what}.`, delay, key: keyOf(session) };
    }),
  ];
  document.title = needs.length > 0 ? `(${needs.length} waiting) terminal-mcp` : 'terminal-mcp';
  button.hidden = permission() !== 'default';

  for (const [tag, { notification }] of calls) {
    if (needs.some((need) => need.tag === tag)) continue;
    notification?.close();
    calls.delete(tag);
  }
  for (const { tag, body, delay, key } of needs) {
    const call = calls.get(tag) ?? { since: Date.now() };
    calls.set(tag, call);
    if (call.notification || permission() !== 'granted' || Date.now() - call.since < delay) continue;
    call.notification = new Notification('terminal-mcp', { body, tag });
    call.notification.onclick = () => {
      focus();
      if (key) choose(key);
    };
  }
}

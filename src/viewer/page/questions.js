// Each command that the rules ask about, with Allow and Deny.

import * as api from './api.js';
import { dotted, element, fromTemplate, messageOf, setText, showItems } from './dom.js';

/** A button that has only just come under the pointer was not what the person meant to press. */
const ARMING_MS = 500;

let shown = '';
/** @type {ReturnType<typeof setTimeout> | undefined} */
let arming;

/**
 * @param {api.Question[]} questions
 * @param {(problem: string) => void} report
 */
export function showQuestions(questions, report) {
  const ids = questions.map(({ id }) => id).join();
  if (ids === shown) return;
  shown = ids;
  showItems(element('#questions'), questions, ({ id }) => id, (question) => createCard(question, report));
  /** @param {boolean} disabled */
  const disable = (disabled) => document.querySelectorAll('.allow').forEach((button) => button.toggleAttribute('disabled', disabled));
  disable(true);
  clearTimeout(arming);
  arming = setTimeout(disable, ARMING_MS, false);
}

/**
 * @param {api.Question} question
 * @param {(problem: string) => void} report
 */
function createCard({ id, command, host, cwd, session_id, reason }, report) {
  const card = fromTemplate('#question');
  setText(element('.place', card), dotted(host, cwd, session_id ?? 'one-shot'));
  setText(element('.reason', card), reason);
  setText(element('.command', card), command);
  for (const allow of [true, false]) {
    const answer = () => api.answer(id, allow).then(() => report(''), (error) => report(messageOf(error)));
    element(allow ? '.allow' : '.deny', card).addEventListener('click', answer);
  }
  return card;
}

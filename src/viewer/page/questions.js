// Each command that the rules ask about, with Allow and Deny.

import * as api from './api.js';
import { dotted, element, fromTemplate, messageOf, setText, showItems } from './dom.js';

/** A button that has only just come under the pointer was not what the person meant to press. */
const ARMING_MS = 500;
/** A question that goes with less time left than this has run out. */
const LAST_SECONDS = 1.5;
const MAX_QUOTED = 80;

/** @type {api.Question[]} */
let shown = [];
/** @type {Set<string>} The ids of those that were answered here. */
const answered = new Set();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let arming;

/**
 * @param {api.Question[]} questions
 * @param {(remark: string) => void} report
 */
export function showQuestions(questions, report) {
  const gone = shown.filter(({ id }) => !questions.some((it) => it.id === id));
  const hasNew = questions.length + gone.length > shown.length;
  shown = questions;
  if (hasNew) report('');
  for (const { command, seconds_left: left } of gone.filter(({ id }) => !answered.delete(id))) {
    const what = `“${command.length > MAX_QUOTED ? `${command.slice(0, MAX_QUOTED)}…` : command}”`;
    report(left !== null && left < LAST_SECONDS ? `The time to approve ${what} ran out.` : `The request to run ${what} was withdrawn, or answered elsewhere.`);
  }
  showItems(element('#questions'), questions, ({ id }) => id, (question) => createCard(question, report), (card, { seconds_left: left }) =>
    setText(element('.limit', card), left === null ? '' : `Refused in ${Math.ceil(left)} s unless you allow it`),
  );
  if (!hasNew && gone.length === 0) return;
  /** @param {string | null} value */
  const disable = (value) => document.querySelectorAll('.allow').forEach((button) => (button.ariaDisabled = value));
  disable('true');
  clearTimeout(arming);
  arming = setTimeout(disable, ARMING_MS, null);
}

/**
 * @param {api.Question} question
 * @param {(remark: string) => void} report
 */
function createCard({ id, command, host, cwd, session_id, reason }, report) {
  const card = fromTemplate('#question');
  setText(element('.place', card), dotted(host, cwd, session_id ?? 'one-shot'));
  const code = (/** @type {string} */ textContent) => Object.assign(document.createElement('code'), { textContent });
  element('.reason', card).append(...reason.split(/`([^`]+)`/).map((part, index) => (index % 2 ? code(part) : part)));
  setText(element('.command', card), command);
  for (const allow of [true, false]) {
    const answer = () => {
      if (answered.has(id)) return;
      answered.add(id);
      api.answer(id, allow).catch((error) => {
        if (error instanceof api.Unreachable) answered.delete(id);
        report(messageOf(error));
      });
    };
    element(allow ? '.allow' : '.deny', card).addEventListener('click', answer);
  }
  return card;
}

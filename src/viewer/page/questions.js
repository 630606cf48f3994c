// Shows each command that the rules ask about, with Allow and Deny.

import * as api from './api.js';
import { element } from './list.js';

/** A button that has only just appeared under the pointer was not what the person meant to press. */
const ARMING_MS = 500;

/** @type {Map<string, Element>} */
const cards = new Map();

/** @param {api.Question} question */
function card({ id, command, host, cwd, session_id, reason }) {
  const template = /** @type {HTMLTemplateElement} */ (element('#question'));
  const item = /** @type {Element} */ (template.content.firstElementChild?.cloneNode(true));
  /** @param {string} selector */
  const part = (selector) => /** @type {HTMLButtonElement} */ (item.querySelector(selector));
  part('.command').textContent = command;
  part('.place').textContent = [host, cwd, session_id].filter(Boolean).join(' · ');
  part('.reason').textContent = reason;
  for (const allow of [true, false]) {
    part(allow ? '.allow' : '.deny').addEventListener('click', () => {
      api.answer(id, allow).catch((error) => (part('.reason').textContent = error.message));
    });
  }
  setTimeout(() => (part('.allow').disabled = false), ARMING_MS);
  return item;
}

/** @param {api.Question[]} questions */
function show(questions) {
  for (const [id, item] of cards) {
    if (questions.some((question) => question.id === id)) continue;
    item.remove();
    cards.delete(id);
  }
  for (const question of questions.filter(({ id }) => !cards.has(id))) {
    cards.set(question.id, element('#questions').appendChild(card(question)));
  }
}

export const openQuestions = () => cards.size;

/**
 * While this runs, servers count the page as someone to ask.
 * @param {() => void} changed
 */
export async function followQuestions(changed) {
  try {
    for await (const batch of api.questions()) {
      for (const { questions } of batch) show(questions);
      changed();
    }
  } catch {
    // The list of sessions says why the page is cut off.
  }
  show([]);
}

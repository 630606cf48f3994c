// The field for a password. The session types it only if the prompt that it was meant for still waits.

import * as api from './api.js';
import { element, messageOf, passing, setText } from './dom.js';

/** @import { Prompt, Session } from './api.js' */

const GONE = 'That prompt is no longer waiting. Nothing was sent.';
const REPLACED = 'What you typed was for an earlier prompt, and was not sent. Empty the field to answer the new one.';
const NOT_SENT = 'Your password was not sent. This is a new prompt.';

const form = element('#password');
const result = element('#password-result');
/** @type {HTMLInputElement} */
const field = element('#secret');

export class PasswordField {
  #session;
  /** @type {Prompt | undefined} The one that the field is labelled with. */
  #prompt;
  /** The id of the last prompt that was answered, which the list may still have. */
  #answered = -1;
  #refused = -1;
  #problem = passing('');
  /** The field had the focus when it was hidden, and nothing has taken it since. */
  #wantsFocus = false;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    field.value = '';
    field.blur();
    setText(result, '');
    field.oninput = () => (this.#problem = passing(''));
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
  }

  /** @param {Session} session */
  show(session) {
    this.#session = session;
    const { prompt, readonly } = session;
    const waiting = prompt?.is_password && prompt.id !== this.#answered && !readonly ? prompt : undefined;
    // What has been typed stays with its prompt, and the rest of it must not go anywhere else.
    if (field.value && this.#prompt) return setText(result, waiting?.id === this.#prompt.id ? '' : waiting ? REPLACED : GONE);
    if (!waiting && this.#prompt && document.activeElement === field) return setText(result, GONE);
    if (waiting && waiting.id !== this.#refused && this.#problem() === GONE) this.#problem = passing(NOT_SENT);
    setText(result, this.#problem());
    this.#prompt = waiting;
    this.#wantsFocus &&= document.activeElement === document.body || form.contains(document.activeElement);
    form.hidden = !waiting;
    if (waiting && this.#wantsFocus) field.focus();
    this.#wantsFocus &&= !waiting;
    setText(element('#prompt'), waiting?.line ?? '');
  }

  async #send() {
    const [prompt, password] = [this.#prompt, field.value];
    if (!prompt) return;
    [this.#prompt, this.#answered, field.value] = [undefined, prompt.id, ''];
    [this.#problem, this.#wantsFocus] = [passing(''), true];
    this.show(this.#session);
    try {
      await api.sendPassword(this.#session, prompt, password);
    } catch (error) {
      [this.#answered, this.#refused, this.#problem] = [-1, prompt.id, passing(messageOf(error))];
      this.show(this.#session);
    }
  }
}

// The field for a password. The session types it only if the prompt that it was meant for still waits.

import * as api from './api.js';
import { element, messageOf, setText } from './dom.js';

/** @import { Prompt, Session } from './api.js' */

const GONE = 'That prompt is no longer waiting. Nothing was sent.';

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

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    field.value = '';
    field.blur();
    setText(result, '');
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
    if (field.value && this.#prompt) return setText(result, waiting?.id === this.#prompt.id ? '' : GONE);
    if (!waiting && this.#prompt && document.activeElement === field) return setText(result, GONE);
    if (waiting && !this.#prompt && result.textContent !== GONE) setText(result, '');
    this.#prompt = waiting;
    form.hidden = !waiting;
    setText(element('#prompt'), waiting?.line ?? '');
  }

  async #send() {
    const [prompt, password] = [this.#prompt, field.value];
    if (!prompt) return;
    [this.#prompt, this.#answered, field.value] = [undefined, prompt.id, ''];
    this.show(this.#session);
    try {
      await api.sendPassword(this.#session, prompt, password);
      setText(result, '');
    } catch (error) {
      this.#answered = -1;
      this.show(this.#session);
      setText(result, messageOf(error));
    }
  }
}

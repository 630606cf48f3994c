// The chosen session's commands, newest first.

import * as api from './api.js';
import { dotted, element, fromTemplate, setText, showItems } from './dom.js';

/** @import { Command, Session } from './api.js' */

const MARKS = { running: '●', passed: '✓', failed: '✕', unknown: '?' };
/** The output pane shows the rest. */
const MAX_TEXT_LENGTH = 300;

/** @type {HTMLInputElement} */
const onlyFailed = element('#only-failed');

/** @param {Command} command */
export function resultOf({ has_ended, exit_code }) {
  if (!has_ended) return 'running';
  if (exit_code === null) return 'unknown';
  return exit_code === 0 ? 'passed' : 'failed';
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export class Commands {
  /** @type {Command[]} Oldest first. */
  all = [];
  /** @type {Command['id'] | undefined} */
  chosenId;
  #revision = -1;
  #loadedAt = 0;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    onlyFailed.onchange = changed;
    element('#commands').replaceChildren();
  }

  get chosen() {
    return this.all.find(({ id }) => id === this.chosenId);
  }

  /** @param {Command} command */
  facts({ has_ended, exit_code, seconds, who }) {
    if (!has_ended) return dotted('running', duration(Math.floor(seconds + (performance.now() - this.#loadedAt) / 1000) || 1), who);
    return dotted(exit_code === null ? 'no exit code' : `exit ${exit_code}`, duration(seconds), who);
  }

  /** @param {Session} session */
  show(session) {
    if (session.commands_revision !== this.#revision) this.#load(session);
    const shown = this.all.filter((command) => !onlyFailed.checked || resultOf(command) === 'failed').reverse();
    const none = this.all.length > 0 ? 'None has failed.' : 'None yet.';
    setText(element('#no-commands'), shown.length > 0 || !this.#loadedAt ? '' : none);
    showItems(
      element('#commands'),
      shown,
      ({ id }) => String(id),
      ({ id }) => {
        const row = fromTemplate('#command');
        row.addEventListener('click', () => {
          this.chosenId = id;
          this.#changed();
          element('#output').scrollIntoView({ block: 'nearest' });
        });
        return row;
      },
      (row, command) => {
        const button = element('button', row);
        button.dataset.result = resultOf(command);
        button.setAttribute('aria-current', String(command.id === this.chosenId));
        setText(element('.mark', row), MARKS[resultOf(command)]);
        setText(element('.text', row), command.text.slice(0, MAX_TEXT_LENGTH).trim().replaceAll('\n', ' ↵ '));
        setText(element('.facts', row), this.facts(command));
      },
    );
  }

  /** @param {Session} session */
  async #load(session) {
    const revision = (this.#revision = session.commands_revision);
    try {
      const all = await api.commands(session);
      if (revision !== this.#revision) return;
      [this.all, this.#loadedAt] = [all, performance.now()];
      this.#changed();
    } catch {
      // The next list tries again.
      this.#revision = -1;
    }
  }
}

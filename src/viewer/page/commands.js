// The chosen session's commands, newest first.

import * as api from './api.js';
import { dotted, element, fromTemplate, setText, showItems } from './dom.js';

/** @import { Command, Session } from './api.js' */

const MARKS = { running: '●', passed: '✓', failed: '✕', stopped: '■', unknown: '?' };
/** The output pane shows the rest. */
const MAX_TEXT_LENGTH = 300;

/** @type {HTMLInputElement} */
const onlyFailed = element('#only-failed');
/** @type {HTMLInputElement} */
export const filter = element('#filter');

/** @param {Command} command */
export function resultOf({ has_ended, exit_code, ended_by }) {
  if (!has_ended) return 'running';
  if (ended_by) return 'stopped';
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
  /** @type {{ version: string, ids: number[] } | undefined} What the filter last found. */
  #found;
  #isFinding = false;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    onlyFailed.onchange = filter.oninput = changed;
    element('#commands').replaceChildren();
  }

  get chosen() {
    return this.all.find(({ id }) => id === this.chosenId);
  }

  /** @param {Command} command */
  facts({ has_ended, exit_code, ended_by, seconds, who }) {
    if (!has_ended) return dotted('running', duration(Math.floor(seconds + (performance.now() - this.#loadedAt) / 1000) || 1), who);
    return dotted(ended_by ?? (exit_code === null ? 'no exit code' : `exit ${exit_code}`), duration(seconds), who);
  }

  /** @param {Session} session */
  show(session) {
    if (session.commands_revision !== this.#revision) this.#load(session);
    if (filter.value) this.#find(session);
    const found = filter.value ? this.#found?.ids : undefined;
    const shown = this.all.filter((it) => (!onlyFailed.checked || resultOf(it) === 'failed') && (found?.includes(it.id) ?? true)).reverse();
    const none = this.all.length === 0 ? 'None yet.' : found ? 'None matches.' : 'None has failed.';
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
  async #find(session) {
    const version = `${session.commands_revision} ${filter.value}`;
    if (this.#isFinding || version === this.#found?.version) return;
    this.#isFinding = true;
    const ids = await api.find(session, filter.value).catch(() => undefined);
    this.#isFinding = false;
    if (!ids) return;
    this.#found = { version, ids };
    this.#changed();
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

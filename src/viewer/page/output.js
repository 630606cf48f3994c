// One command's output, as text to search and copy.

import * as api from './api.js';
import { painter } from './colours.js';
import { resultOf } from './commands.js';
import { element, messageOf, setText } from './dom.js';

/** @import { Command, Session } from './api.js' */

const MAX_MARKS = 2000;
const CUT = 'The middle of this long output is left out. A search looks in all that is kept.';
const COPY = 'Only the start and the end of this output are still kept.';
const AROUND_MATCHES = 'These are the lines around each match, with their numbers.';

const pane = element('#output-text');
/** @type {HTMLInputElement} */
const search = element('#search');

export class Output {
  /** @type {api.Output | undefined} */
  #whole;
  /** @type {api.Output} */
  #shown = { text: '', is_cut: false, is_copy: false, styles: [] };
  /** @type {number | undefined} Where to scroll to once it is loaded. */
  #top;
  /** What `#shown` was loaded for. */
  #version = '';
  #isLoading = false;
  #isClosed = false;
  /** @type {HTMLElement[]} */
  #marks = [];
  #match = 0;
  #session;
  command;

  /**
   * @param {Session} session
   * @param {Command} command
   * @param {{ search: string, top?: number, match?: number }} place
   */
  constructor(session, command, place) {
    this.#session = session;
    this.command = command;
    [search.value, this.#top, this.#match] = [place.search, place.top, place.match ?? 0];
    for (const selector of ['#output-text', '#output-note', '#matches']) setText(element(selector), '');
    search.oninput = () => {
      this.#match = 0;
      this.#draw(true);
      this.#load();
    };
    search.onkeydown = ({ key, shiftKey }) => {
      if (key === 'Enter') this.#goTo(this.#match + (shiftKey ? -1 : 1));
    };
    element('#copy').onclick = () => this.#copy();
  }

  /**
   * @param {Session} session
   * @param {Command} command
   * @param {string} facts
   */
  show(session, command, facts) {
    [this.#session, this.command] = [session, command];
    setText(element('#output-command'), command.text);
    setText(element('#output-facts'), facts);
    element('#output').dataset.result = resultOf(command);
    // New output would take a selection away.
    if (getSelection()?.isCollapsed !== false || !pane.contains(getSelection()?.anchorNode ?? null)) this.#load();
  }

  get place() {
    return { search: search.value, top: this.#top ?? pane.scrollTop, match: this.#match };
  }

  close() {
    this.#isClosed = true;
  }

  async #load() {
    const { id, has_ended } = this.command;
    const wanted = this.#whole?.is_cut && !this.#whole.is_copy ? search.value : '';
    const version = `${has_ended ? 'ended' : this.#session.revision} ${wanted}`;
    if (this.#isLoading || version === this.#version) return;
    this.#isLoading = true;
    const isNewSearch = this.#version === '' || this.#version.replace(/^\S* /, '') !== wanted;
    const output = await api.output(this.#session, id, wanted).catch((error) => /** @type {Error} */ (error));
    this.#isLoading = false;
    if (this.#isClosed) return;
    if (!(output instanceof api.Unreachable)) this.#version = version;
    if (output instanceof Error) return setText(element('#output-note'), output instanceof api.Unreachable ? '' : output.message);

    const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 20;
    const isSearched = wanted && !output.is_copy;
    if (!isSearched) this.#whole = output;
    this.#shown = output;
    const cut = output.is_copy ? COPY : CUT;
    const nothing = has_ended ? 'It printed nothing.' : 'It has printed nothing yet.';
    setText(element('#output-note'), isSearched ? AROUND_MATCHES : output.is_cut ? cut : output.text ? '' : nothing);
    this.#draw(isNewSearch);
    // Errors and summaries come last.
    if (isAtEnd && !search.value) pane.scrollTop = pane.scrollHeight;
    if (this.#top !== undefined) [pane.scrollTop, this.#top] = [this.#top, undefined];
  }

  /** @param {boolean} scrolls to the current match */
  #draw(scrolls) {
    const literal = search.value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    const { text } = this.#shown;
    const parts = literal ? text.split(new RegExp(`(${literal})`, 'i')) : [text];
    const rest = parts.splice(2 * MAX_MARKS + 1).join('');
    const [paint, top] = [painter(this.#shown), pane.scrollTop];
    const nodes = parts.map((part, index) => {
      const painted = paint(part.length);
      return index % 2 ? Object.assign(document.createElement('mark'), { textContent: part }) : painted;
    });
    pane.replaceChildren(...nodes, paint(rest.length));
    pane.scrollTop = top;
    this.#marks = nodes.filter((node) => node instanceof HTMLElement);
    this.#goTo(this.#match, scrolls);
  }

  /** @param {number} match */
  #goTo(match, scrolls = true) {
    const count = this.#marks.length;
    this.#marks[this.#match]?.classList.remove('current');
    this.#match = count && (match + count) % count;
    this.#marks[this.#match]?.classList.add('current');
    if (scrolls) this.#marks[this.#match]?.scrollIntoView({ block: 'nearest' });
    const place = count ? `${this.#match + 1} of ${count}${count === MAX_MARKS ? '+' : ''}` : 'No match';
    setText(element('#matches'), search.value ? place : '');
  }

  async #copy() {
    if (!this.#shown.text) return setText(element('#output-note'), 'There is nothing to copy.');
    const copied = this.#whole?.is_cut ? 'Copied what is shown, which is not all of the output.' : 'Copied.';
    const result = await navigator.clipboard.writeText(this.#shown.text).then(() => copied, messageOf);
    setText(element('#output-note'), result);
  }
}

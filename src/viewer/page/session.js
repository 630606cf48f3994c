// The chosen session: its facts and buttons, and its screen or one command's output.

import * as api from './api.js';
import { Commands, filter } from './commands.js';
import { dotted, element, messageOf, passing, setText, showItems } from './dom.js';
import { Keyboard } from './keyboard.js';
import { Output } from './output.js';
import { PasswordField } from './password.js';
import { Screen } from './screen.js';

/** @import { Session } from './api.js' */

/** @type {HTMLDialogElement} */
const dialog = element('#confirm');
element('#confirm-no').onclick = () => dialog.close();

/** @type {Map<string, { top?: number, filter: string, chosenId?: number, output?: Output['place'] }>} Where the person left each session. */
const places = new Map();

/** @param {Session} session */
function noticeOf({ link, state, kind, end, exit_code: code }) {
  if (link === 'silent') return 'Its process does not answer. This is what was last seen.';
  if (kind === 'one-shot') return link === 'closed' ? 'Their server has stopped. These are the commands that were seen.' : '';
  const why = {
    closed: 'This session was closed.',
    agent: 'An agent closed this session.',
    person: 'This session was closed with the Close button.',
    unused: 'This session was closed because nobody had used it for too long.',
    stopped: 'This session ended because its server stopped.',
    exited: link === 'closed' && "This session's shell or program exited.",
    lost: link === 'closed' && 'This session was lost: the process that had it was killed, or crashed.',
  }[end ?? 'closed'];
  if (why && (end || link === 'closed')) return `${why} This is its last screen.`;
  return state === 'ended' ? `This session has ended with exit code ${code}. This is its last screen.` : '';
}

/** @param {number} port */
const portLink = (port) =>
  Object.assign(document.createElement('a'), { textContent: `localhost:${port}`, href: `http://localhost:${port}/`, target: '_blank', rel: 'noreferrer' });

/** Each session gets a new pane, so a keyboard taken for one session never carries over to another. */
export class SessionPane {
  session;
  #isReachable = true;
  #isClosed = false;
  #commands = new Commands(() => this.#draw());
  #password;
  #screen;
  #keyboard;
  /** @type {Output | undefined} */
  #output;
  /** @type {{ search: string, top: number, match: number } | undefined} Where the person left it last time. */
  #outputPlace;
  #notice;

  /**
   * @param {Session} session
   * @param {string} notice
   */
  constructor(session, notice) {
    this.session = session;
    this.#notice = passing(notice);
    const place = places.get(api.keyOf(session));
    [filter.value, this.#commands.chosenId, this.#outputPlace] = [place?.filter ?? '', place?.chosenId, place?.output];
    this.#password = new PasswordField(session);
    element('#live').hidden = session.kind === 'one-shot';
    // Before the keyboard's own listener, since a screen that is hidden takes no focus.
    element('#keyboard').onclick = element('#back').onclick = () => this.showScreen();
    if (session.kind !== 'one-shot') {
      this.#screen = new Screen(session, place?.top);
      this.#keyboard = new Keyboard(session, this.#screen);
    }
    element('#interrupt').onclick = () => this.#act(this.#screen ? api.press(session, '\x03') : api.interrupt(session, this.#commands.chosenId ?? 0));
    element('#dismiss').onclick = () => this.#act(api.dismiss(session));
    element('#close').onclick = () => {
      setText(element('#confirm-title'), `Close ${session.session_id}?`);
      dialog.showModal();
    };
    element('#confirm-yes').onclick = () => {
      dialog.close();
      this.#act(api.close(session));
    };
  }

  get isReadingOutput() {
    return this.#output !== undefined;
  }

  /**
   * @param {Session} session
   * @param {boolean} isReachable
   */
  show(session, isReachable) {
    [this.session, this.#isReachable] = [session, isReachable];
    this.#draw();
  }

  showScreen() {
    const hadFocus = element('#output').contains(document.activeElement);
    this.#commands.chosenId = undefined;
    this.#draw();
    if (hadFocus) this.#screen?.terminal.focus();
  }

  close() {
    this.#isClosed = true;
    places.set(api.keyOf(this.session), { top: this.#screen?.top, filter: filter.value, chosenId: this.#commands.chosenId, output: this.#output?.place });
    dialog.close();
    for (const part of [this.#keyboard, this.#screen, this.#output]) part?.close();
  }

  /** @param {Promise<void>} action */
  async #act(action) {
    this.#notice = passing(await action.then(() => '', messageOf));
    this.#draw();
  }

  #draw() {
    if (this.#isClosed) return;
    const { session } = this;
    const { address, kind, kept, login, cwd, cols, rows, ports, link, state, readonly, project, said } = session;
    this.#drawCommands();
    const { chosen } = this.#commands;
    setText(element('#address'), address);
    const size = cols && `${cols}×${rows}`;
    setText(element('#facts'), dotted(said?.title, login, chosen?.cwd ?? cwd ?? project, kept && 'kept', kind === 'shared' && 'shared', size));
    showItems(element('#ports'), ports, String, portLink);
    setText(element('#session-notice'), [noticeOf(session), this.#notice()].filter(Boolean).join('\n'));

    const canAct = !readonly && link === 'open' && state !== 'ended';
    element('#keyboard').hidden = kind === 'one-shot' || link === 'closed';
    element('#interrupt').hidden = !canAct || (kind === 'one-shot' && chosen?.has_ended !== false);
    element('#interrupt').title = kind === 'one-shot' ? 'End this command' : 'Send Ctrl+C';
    element('#close').hidden = !canAct || kind !== 'pty';
    element('#dismiss').hidden = link !== 'closed';
    for (const button of ['#interrupt', '#close', '#dismiss']) element(button).toggleAttribute('disabled', !this.#isReachable);
    this.#keyboard?.show(session, this.#isReachable);
    this.#password.show(session);
  }

  #drawCommands() {
    const commands = this.#commands;
    // One-shot commands have no screen.
    if (!this.#screen && !commands.chosen && commands.all.length > 0) commands.chosenId = commands.all.at(-1)?.id;
    commands.show(this.session);
    const { chosen } = commands;
    if (chosen?.id !== this.#output?.command.id) {
      this.#output?.close();
      this.#output = chosen && new Output(this.session, chosen, this.#outputPlace ?? { search: filter.value });
      this.#outputPlace = undefined;
    }
    element('#output').hidden = !chosen;
    element('#live').hidden = Boolean(chosen) || !this.#screen;
    element('#back').hidden = !this.#screen;
    if (chosen) this.#output?.show(this.session, chosen, commands.facts(chosen));
  }
}

// Keeps the list fresh, and the chosen session on the screen.

import * as api from './api.js';
import { element, isWaiting, setText, showList } from './list.js';
import { followQuestions, openQuestions } from './questions.js';
import { Screen } from './screen.js';

/** The kernel sends no word when a program starts to wait, so the page asks, this many ms apart. */
const BETWEEN_LISTS = 700;
const NO_SESSIONS = "No sessions yet. An agent's first command starts one, and so does terminal-mcp share.";
const UNREACHABLE = 'terminal-mcp view has stopped. Run it again for a new address.';

const keyboard = /** @type {HTMLButtonElement} */ (element('#keyboard'));
/** @type {api.Session[]} */
let sessions = [];
/** @type {string[]} */
let warnings = [];
/** Why typing stopped, until the person tries again. */
let typingProblem = '';
/** @type {Screen | undefined} */
let screen;

/** @param {string} address */
function choose(address) {
  sessionStorage.setItem('chosen', address);
  typingProblem = '';
  render();
}

/** @param {string} problem */
function stopTyping(problem) {
  typingProblem = problem;
  if (screen) screen.typing = false;
  render();
}

function render() {
  const chosen = sessionStorage.getItem('chosen');
  const session = sessions.find(({ address }) => address === chosen) ?? sessions.find(isWaiting) ?? sessions[0];
  if (session) sessionStorage.setItem('chosen', session.address);
  const waiting = sessions.filter(isWaiting).length + openQuestions();
  document.title = waiting > 0 ? `(${waiting} waiting) terminal-mcp` : 'terminal-mcp';
  const notices = [typingProblem, ...warnings].filter(Boolean);
  setText(element('#notice'), notices.join('\n') || (session ? '' : NO_SESSIONS));
  showList(sessions, session?.address, choose);
  showSession(session);
}

/** @param {api.Session | undefined} session */
function showSession(session) {
  // The keyboard goes with the screen, so it is never held for a session that was not chosen for it.
  if (screen && (screen.broken || screen.session.address !== session?.address || screen.session.pid !== session.pid)) {
    screen.close();
    screen = undefined;
  }
  element('#session').hidden = !session;
  if (!session) return;
  screen ??= new Screen(session, element('#screen'), stopTyping);
  keyboard.disabled = session.readonly || session.state === 'ended';
  if (keyboard.disabled) screen.typing = false;
  const offer = screen.typing ? 'Give the keyboard back' : 'Take the keyboard';
  setText(keyboard, session.readonly ? 'Read-only' : offer);
  element('#session').classList.toggle('typing', screen.typing);
  setText(element('#address'), session.address);
  const details = [session.kind, `${session.cols}×${session.rows}`, session.cwd];
  setText(element('#details'), details.filter(Boolean).join(' · '));
}

async function refresh() {
  try {
    ({ sessions, warnings } = await api.list());
  } catch (error) {
    sessions = [];
    warnings = [error instanceof TypeError ? UNREACHABLE : /** @type {Error} */ (error).message];
    if (error instanceof api.Locked) return render();
  }
  render();
  setTimeout(refresh, BETWEEN_LISTS);
}

keyboard.addEventListener('click', () => {
  typingProblem = '';
  if (screen) screen.typing = !screen.typing;
  render();
});
// A new address on the same port differs only after the #, which loads nothing by itself.
addEventListener('hashchange', () => location.reload());

await api.enter();
void followQuestions(render);
await refresh();

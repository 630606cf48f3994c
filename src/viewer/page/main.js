// Keeps the list fresh, and the chosen session in view.

import * as api from './api.js';
import { callPerson } from './attention.js';
import { element, passing, setText } from './dom.js';
import { showList } from './list.js';
import { showQuestions } from './questions.js';
import { SessionPane } from './session.js';

const RETRY_MS = 500;
/** After this many failed tries, the connection is unlikely to come back by itself. */
const MANY_TRIES = 20;
const NO_SESSIONS = "No sessions yet. An agent's first command starts one, and so does terminal-mcp share.";
const STOPPED = 'terminal-mcp view has stopped. Run it again for a new address.';
const FRESH_SHELL = 'This is a fresh shell. The one that had its name has ended, and is still in the list.';

/** @type {api.Session[]} */
let sessions = [];
/** @type {api.Question[]} */
let questions = [];
/** @type {string[]} */
let warnings = [];
/** Why the list is not fresh. */
let outage = '';
/** What became of a question that has gone with no answer from here. */
let remark = passing('');
/** @type {SessionPane | undefined} */
let pane;

/** @param {string} key */
function choose(key) {
  sessionStorage.setItem('chosen', key);
  remark = passing('');
  if (pane && api.keyOf(pane.session) === key) pane.showScreen();
  render();
}

function render() {
  const chosen = sessions.find((session) => api.keyOf(session) === sessionStorage.getItem('chosen'));
  const hasJustClosed = chosen?.link === 'closed' && pane?.session.pid === chosen.pid && pane.session.link !== 'closed';
  const mayFollow = hasJustClosed && !pane?.isReadingOutput;
  const successor = mayFollow ? sessions.find(({ address, link }) => address === chosen.address && link === 'open') : undefined;
  const session = successor ?? chosen ?? sessions.find(api.needOf) ?? sessions[0];

  showQuestions(questions, (text) => (remark = passing(text)));
  const notices = outage ? [outage] : [remark(), ...warnings].filter(Boolean);
  setText(element('#notice'), notices.join('\n') || (session ? '' : NO_SESSIONS));
  document.body.classList.toggle('cut-off', outage !== '');
  callPerson(sessions, questions, choose);
  showList(sessions, questions, session, choose);

  element('#session').hidden = element('#history').hidden = !session;
  if (pane && (!session || api.keyOf(pane.session) !== api.keyOf(session))) {
    pane.close();
    pane = undefined;
  }
  if (!session) return;
  sessionStorage.setItem('chosen', api.keyOf(session));
  pane ??= new SessionPane(session, successor ? FRESH_SHELL : '');
  pane.show(session, outage === '');
  for (const row of document.querySelectorAll('.row')) row.ariaDisabled = outage ? 'true' : null;
}

/** @param {string} why */
function giveUp(why) {
  outage = why;
  questions = [];
  sessions = sessions.map((session) => ({ ...session, prompt: null, said: undefined }));
  render();
}

async function keepFresh() {
  for (let failures = 0; ; render()) {
    try {
      const listing = await api.list();
      if (listing.stopped) return giveUp(STOPPED);
      ({ questions, warnings } = listing);
      [sessions, outage, failures] = [[...listing.sessions, ...listing.others], '', 0];
    } catch (error) {
      if (error instanceof api.Locked) return api.renew().then(() => giveUp(error.message));
      outage = ++failures < MANY_TRIES ? 'Reconnecting…' : 'Reconnecting… If terminal-mcp view is no longer running, run it again.';
      render();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

// Such a button keeps the focus, which one that is disabled would lose.
addEventListener('click', (event) => event.target instanceof Element && event.target.closest('[aria-disabled=true]') && event.stopPropagation(), true);

// A new address on the same port differs only after the #, which loads nothing by itself.
addEventListener('hashchange', () => location.reload());

await api.enter();
await keepFresh();

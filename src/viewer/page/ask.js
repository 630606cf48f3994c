// The page for one password. Where the server cannot tell who we are, its field first takes a code.

import { element, setText } from './dom.js';

const [form, status] = [element('form'), element('[role=status]')];
/** @type {HTMLInputElement} */
const field = element('input');
const path = `/prompt/${encodeURIComponent(location.hash.slice(1))}`;
let code = '';
/** @type {number | undefined} */
let prompt;

/** Sends the password, or else asks for the prompt. */
async function step() {
  const text = field.value;
  [field.value, form.hidden] = ['', true];
  if (prompt === undefined) code = text.toLowerCase().replace(/\W/g, '');
  const headers = { authorization: `Bearer ${code}` };
  const response = await (prompt === undefined ? fetch(path, { headers }) : fetch(`${path}/${prompt}`, { method: 'POST', headers, body: text }));
  if (!response.ok && response.status !== 401) return setText(status, await response.text());
  if (prompt !== undefined) return setText(status, 'Sent to the terminal. You can close this page.');
  const asked = response.ok ? await response.json() : { line: await response.text(), about: '' };
  [prompt, field.type, form.hidden] = [asked.id, response.ok ? 'password' : 'text', false];
  setText(element('#about'), asked.about);
  setText(element('label'), asked.line);
  field.focus();
}

const go = () => step().catch(() => setText(status, 'The server did not answer. Look at the terminal before you try again.'));
form.onsubmit = (event) => {
  event.preventDefault();
  go();
};
// A browser may open the next address in the same tab.
window.onhashchange = () => location.reload();
go();

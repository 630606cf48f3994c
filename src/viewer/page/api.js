// The page's side of api.rs and auth.rs.

/**
 * @typedef {object} Session A session, or the one-shot commands of a server.
 * @property {string} address
 * @property {number} pid
 * @property {string} session_id
 * @property {'pty' | 'shared' | 'one-shot'} kind
 * @property {string} [name]
 * @property {'idle' | 'running' | 'needs_input' | 'needs_password' | 'ended' | 'unknown'} state
 * @property {'open' | 'silent' | 'closed'} link `silent` while its process does not answer
 * @property {number | null} [exit_code]
 * @property {boolean} readonly
 * @property {string | null} [cwd]
 * @property {string | null} [foreground]
 * @property {string | null} [login]
 * @property {string} project
 * @property {boolean} [kept]
 * @property {number[]} ports
 * @property {number} [cols]
 * @property {number} [rows]
 * @property {number} scrollback
 * @property {Prompt | null} prompt what it asks the person
 * @property {number} revision changes with any input or output
 * @property {number} commands_revision changes with the list of commands
 * @property {number} failed how many commands have failed
 * @property {'closed' | 'agent' | 'person' | 'unused' | 'stopped' | 'exited' | 'lost' | null} end why it has no more commands
 * @property {{ title: string | null, progress: number | null, attention: string | null, message: string | null }} [said] by its program
 *
 * @typedef {{ id: number, line: string, is_password: boolean }} Prompt
 *
 * @typedef {object} Command
 * @property {number} id
 * @property {string} text
 * @property {'agent' | 'person'} who
 * @property {boolean} has_ended
 * @property {number | null} exit_code
 * @property {string | null} ended_by why it did not end by itself
 * @property {string | null} cwd of a one-shot command
 * @property {number} seconds
 *
 * @typedef {object} Question
 * @property {string} id
 * @property {string} command
 * @property {string} host
 * @property {string | null} cwd
 * @property {string | null} session_id
 * @property {string} reason
 * @property {number | null} seconds_left
 *
 * @typedef {number | string | null} Colour
 * @typedef {[line: number, from: number, to: number, fg: Colour, bg: Colour, flags: number]} Stretch
 * @typedef {{ text: string, is_cut: boolean, is_copy: boolean, styles: Stretch[] }} Output
 * @typedef {{ cols: number, rows: number }} Size
 * @typedef {{ reset?: Size, history?: string, resize?: Size, output?: string, exit?: number | null }} Update
 */

/** The server will not let this tab in, now or later. */
export class Locked extends Error {}

/** No answer came, so it is not known whether the request arrived. */
export class Unreachable extends Error {}

const NEW_ADDRESS = 'Open the latest one that terminal-mcp view has printed, or run it again.';
let whyLocked = `This address has been used, or is not whole. ${NEW_ADDRESS}`;

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options, secret = sessionStorage.getItem('token')) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${secret}` } }).catch(() => {
    throw new Unreachable('The connection was lost, so it may not have arrived.');
  });
  if (response.status === 401) throw new Locked(whyLocked);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @param {string} route
 * @param {Session} session
 * @param {Record<string, string | number | boolean>} [more]
 */
function pathOf(route, { address, pid }, more) {
  const query = Object.entries({ address, pid, ...more }).map(([name, value]) => [name, String(value)]);
  return `${route}?${new URLSearchParams(query)}`;
}

/**
 * @param {string} path
 * @param {BodyInit} [body]
 */
async function post(path, body) {
  await request(path, { method: 'POST', body });
}

/**
 * Identifies a session. Its address alone does not, since a new shell can reuse that.
 * @param {Session} session
 */
export const keyOf = ({ address, pid }) => `${pid} ${address}`;

/** @type {Record<string, string>} */
const BLOCKED_ON = { permission: 'approval', question: 'input', auth: 'sign-in' };

/**
 * What it needs from the person, if anything.
 * @param {Session} session
 */
export function needOf({ link, prompt, said }) {
  if (prompt?.is_password) return 'password';
  return (link === 'open' && BLOCKED_ON[said?.attention ?? '']) || (prompt ? 'input' : '');
}

/** Trades the address's secret for a token, which outlasts a reload and no other tab can read. */
export async function enter() {
  const secret = location.hash.slice(1);
  if (!secret) return;
  history.replaceState(null, '', location.pathname);
  try {
    sessionStorage.setItem('token', await (await request('enter', { method: 'POST' }, secret)).text());
  } catch (error) {
    // This tab may have the token already. If not, the next request says why.
    if (error instanceof Error) whyLocked = error.message;
  }
}

/** Has `view` print a new address in its own terminal. */
export const renew = () => post('renew').catch(() => {});

/**
 * It answers when the list has been made afresh, so it sets the pace. A timer would not: a browser
 * slows those of a tab that is out of sight.
 * @returns {Promise<{ sessions: Session[], others: Session[], questions: Question[], warnings: string[], stopped: boolean }>}
 */
export const list = async () => (await request('sessions', { signal: AbortSignal.timeout(10_000) })).json();

/**
 * Oldest first.
 * @param {Session} session
 * @returns {Promise<Command[]>}
 */
export const commands = async (session) => (await request(pathOf('commands', session))).json();

/**
 * @param {Session} session
 * @param {number} id
 * @param {string} search if there is one, only the lines around it
 * @returns {Promise<Output>}
 */
export const output = async (session, id, search) => (await request(pathOf('output', session, { id, search }))).json();

/**
 * The ids of the commands that have `search` in their text or output.
 * @param {Session} session
 * @param {string} search
 * @returns {Promise<number[]>}
 */
export const find = async (session, search) => (await request(pathOf('find', session, { search }))).json();

/**
 * @param {Session} session
 * @param {number} id of a one-shot command
 */
export const interrupt = (session, id) => post(pathOf('interrupt', session, { id }));

/**
 * A session's updates, in the batches in which they arrive.
 * @param {Session} session
 * @param {boolean} history
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Update[]>}
 */
export async function* watch(session, history, signal) {
  const { body } = await request(pathOf('stream', session, { history }), { signal });
  const reader = /** @type {NonNullable<typeof body>} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ''; ; ) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield lines.map((line) => JSON.parse(line));
  }
}

/**
 * @param {Session} session
 * @param {BodyInit} keys
 */
export const press = (session, keys) => post(pathOf('keys', session), keys);

/**
 * @param {Session} session
 * @param {Prompt} prompt
 * @param {string} password
 */
export const sendPassword = (session, prompt, password) => post(pathOf('password', session, { prompt: prompt.id }), password);

/** @param {Session} session */
export const close = (session) => post(pathOf('close', session));

/** @param {Session} session one that is closed */
export const dismiss = (session) => post(pathOf('dismiss', session));

/**
 * @param {string} id
 * @param {boolean} allow
 */
export const answer = (id, allow) => post(`answer?${new URLSearchParams({ id, allow: String(allow) })}`);

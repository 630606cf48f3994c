// The page's side of api.rs and auth.rs.

/**
 * @typedef {object} Session
 * @property {string} address
 * @property {string} session_id
 * @property {string} kind
 * @property {string} name
 * @property {'idle' | 'running' | 'needs_input' | 'needs_password' | 'ended' | 'unknown'} state
 * @property {number | null} exit_code
 * @property {boolean} readonly
 * @property {string | null} cwd
 * @property {string | null} foreground
 * @property {number} pid
 * @property {number} cols
 * @property {number} rows
 *
 * @typedef {object} Question
 * @property {string} id
 * @property {string} command
 * @property {string | null} session_id
 * @property {string} host
 * @property {string | null} cwd
 * @property {string | null} rule
 * @property {string} reason
 *
 * @typedef {{ cols: number, rows: number }} Size
 * @typedef {{ reset?: Size, resize?: Size, output?: string, exit?: number }} Update
 */

/** The server will not let this tab in, now or later. */
export class Locked extends Error {}

let whyLocked = 'This address has been used, or is not whole. Run terminal-mcp view for a new one.';

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options, secret = sessionStorage.getItem('pass')) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${secret}` } });
  if (response.status === 401) throw new Locked(whyLocked);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {Session} session */
const query = ({ address, pid }) => new URLSearchParams({ address, pid: String(pid) });

/** Trades the address's secret for a pass, which outlasts a reload and no other tab can read. */
export async function enter() {
  const secret = location.hash.slice(1);
  if (!secret) return;
  history.replaceState(null, '', location.pathname);
  try {
    sessionStorage.setItem('pass', await (await request('enter', { method: 'POST' }, secret)).text());
  } catch (error) {
    // This tab may have the pass already. If not, the next request says why.
    if (error instanceof Error) whyLocked = error.message;
  }
}

/** @returns {Promise<{ sessions: Session[], warnings: string[] }>} */
export async function list() {
  return (await request('sessions')).json();
}

/**
 * A session's updates, in the batches in which they arrive.
 * @param {Session} session
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Update[]>}
 */
export function watch(session, signal) {
  return jsonLines(`stream?${query(session)}`, signal);
}

/**
 * All the open questions, each time that they change. A read-only page gets none.
 * @returns {AsyncGenerator<{ questions: Question[] }[]>}
 */
export function questions() {
  return jsonLines('questions');
}

/**
 * @param {string} id
 * @param {boolean} allow
 */
export async function answer(id, allow) {
  await request(`answer?${new URLSearchParams({ id, allow: String(allow) })}`, { method: 'POST' });
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
async function* jsonLines(path, signal) {
  const { body } = await request(path, { signal });
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ''; ; ) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (unfinished + value).split('\n');
    unfinished = lines.pop() ?? '';
    yield lines.map((line) => JSON.parse(line));
  }
}

/**
 * @param {Session} session
 * @param {Blob} keys
 */
export async function press(session, keys) {
  await request(`keys?${query(session)}`, { method: 'POST', body: keys });
}

// Calls and reply bytes for everyday jobs, beside the one peer that is an MCP server.
import { startOurs } from './lib/client.mjs';
import { startPypi } from './lib/peers.mjs';

/** @typedef {import('./lib/client.mjs').Mcp} Mcp */
/** @typedef {Awaited<ReturnType<typeof startPypi>>} Peer */
/** @typedef {{ job: string, proof: RegExp, ours(server: Mcp): Promise<{ text: string }>, pypi(peer: Peer): Promise<string> }} Job */

const NEEDLE = `seq 50000 | awk '{ print $1 == 25000 ? "ERR" "OR: disk" : "step " $1 " ok" }'`;
const SERVER = 'sleep 0.3; python3 -u -m http.server --bind 127.0.0.1 0';
const DOCUMENT = `cksum <<'EOF'\n${'\tline "a!b"\n'.repeat(200)}EOF`;

/** @type {(server: Mcp, text: string) => Promise<{ text: string }>} */
const send = (server, text) => server.call('send_input', { text });

/** @type {Job[]} */
const JOBS = [
  {
    job: 'a failing command and its exit code',
    proof: /No such file[^]*(exit 2|<2>)/,
    ours: (server) => server.run('ls /nowhere'),
    pypi: (peer) => peer.run('ls /nowhere'),
  },
  {
    job: 'answer a question',
    proof: /Hello Ada/,
    ours: async (server) => (await server.run('read -p "Name? " n; echo Hello $n'), send(server, 'Ada')),
    pypi: async (peer) => (await peer.say('read -p "Name? " n; echo Hello $n', 'Name\\? $'), peer.say('Ada', 'Hello Ada')),
  },
  {
    job: 'define and call a function in Python',
    proof: /42/,
    ours: async (server) => (await server.run('python3 -q'), await send(server, 'f = lambda x: x * 2'), send(server, 'f(21)')),
    pypi: async (peer) => (await peer.say('python3 -q', '>>> '), await peer.say('f = lambda x: x * 2', '>>> '), peer.say('f(21)', '42')),
  },
  {
    job: 'start a server, await it, stop it',
    proof: /interrupt/,
    async ours(server) {
      await server.run(SERVER, { timeout: 0.1 });
      await server.call('wait_for', { text: 'Serving' });
      return server.call('sendKey', { key: 'Ctrl+C' });
    },
    pypi: async (peer) => (await peer.say(SERVER, 'Serving'), peer.say('', 'interrupt', { input: undefined, control_char: 'c' })),
  },
  {
    job: 'find one error in 50,000 lines that were printed',
    proof: /ERROR: disk/,
    ours: async (server) => (await server.run(NEEDLE), server.call('read_output', { search: 'ERROR' })),
    // It cannot search what it has cut, so the command must be run again.
    pypi: async (peer) => (await peer.run(NEEDLE), peer.run(`${NEEDLE} | grep ERROR`)),
  },
  {
    job: 'a 200-line here-document with tabs and `!`',
    proof: /\d 2400\b/,
    ours: (server) => server.run(DOCUMENT),
    pypi: (peer) => peer.say(DOCUMENT, '\\d{5} \\d+', { timeout: 10 }),
  },
];

/** Each row is a job, then what it took us and the peer. Both start from a server with no session. */
export async function jobs() {
  const rows = [];
  for (const { job, proof, ours, pypi } of JOBS) {
    const [server, peer] = [await startOurs(), await startPypi()];
    /** @type {(used: Mcp, last: string) => string} */
    const cost = ({ calls, bytes }, last) => `${calls} ${calls === 1 ? 'call' : 'calls'}, ${bytes} bytes${proof.test(last) ? '' : ', wrong result'}`;
    rows.push([job, cost(server, (await ours(server)).text), cost(peer.server, await pypi(peer))]);
    await Promise.all([server.close(), peer.server.close()]);
  }
  return rows;
}

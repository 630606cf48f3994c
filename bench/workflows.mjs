// Calls, bytes and delays for longer jobs, with real programs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Mcp, OURS, root, scratch, withOurs } from './lib/client.mjs';
import { figure } from './lib/measure.mjs';

/** @typedef {{ result: string, met: boolean }} Result */

const tools = path.join(root, '.cache', 'jobs');
const PACKAGES = ['vite@8', 'vitest@4'];
const now = () => performance.timeOrigin + performance.now();
/** @type {(name: string) => string} */
const program = (name) => path.join(tools, 'node_modules', '.bin', name);

/** @param {Record<string, string>} files */
function folder(files) {
  const dir = fs.mkdtempSync(path.join(scratch, 'job-'));
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(dir, name), content);
  return dir;
}

/**
 * What `work` cost, not counting the calls before it.
 * @template T
 * @param {Mcp} server
 * @param {() => Promise<T>} work
 */
async function cost(server, work) {
  const { calls, bytes } = server;
  const last = await work();
  const used = { calls: server.calls - calls, bytes: server.bytes - bytes };
  return { ...used, last, result: `${used.calls} ${used.calls === 1 ? 'call' : 'calls'}, ${used.bytes} bytes` };
}

/**
 * Starts a server that writes the time at which it began to listen to the file `opened`.
 * @type {(command: string, files: Record<string, string>) => (server: Mcp) => Promise<Result>}
 */
const learnPort = (command, files) => async (server) => {
  const cwd = folder(files);
  const { last, result } = await cost(server, () => server.run(command, { cwd, listening: true }));
  const returned = now();
  await fetch(`http://127.0.0.1:${last.meta.ports[0]}/`);
  const delay = returned - Number(fs.readFileSync(path.join(cwd, 'opened'), 'utf8'));
  return { result: `${result}, ${figure(Math.max(delay, 0))} ms after the port opened`, met: delay <= 300 };
};

/** @type {Record<string, (server: Mcp) => Promise<Result>>} */
const JOBS = {
  'start Vite, and learn its port': learnPort(`${program('vite')} --host 127.0.0.1`, {
    'vite.config.mjs': `import fs from 'node:fs';
      const configureServer = (it) => void it.httpServer.on('listening', () => fs.writeFileSync('opened', String(Date.now())));
      export default { plugins: [{ name: 'clock', configureServer }] };`,
  }),
  'start `python3 -m http.server 0`, and learn its port': learnPort('PYTHONPATH=. python3 -m http.server --bind 127.0.0.1 0', {
    'sitecustomize.py': [
      'import socket, time',
      'listen = socket.socket.listen',
      'def timed(*args):',
      '    with open("opened", "w") as file: file.write(str(time.time() * 1000))',
      '    listen(*args)',
      'socket.socket.listen = timed',
    ].join('\n'),
  }),

  async 'three jobs at once, of which one asks'(server) {
    const commands = ['sleep 1; echo $EPOCHREALTIME', 'sleep 1.5; read -p "$EPOCHREALTIME? "', 'sleep 2; echo $EPOCHREALTIME; false'];
    for (const [n, command] of commands.entries()) await server.run(command, { session_id: `job${n}`, timeout: 0.01 });
    const delays = [];
    while (delays.length < commands.length) {
      const { output } = await server.call('wait_for', { sessions: ['*'] });
      delays.push(now() - parseFloat(output) * 1000);
    }
    const slowest = Math.max(...delays);
    return { result: `${server.calls} calls, each at most ${figure(slowest)} ms after its event`, met: slowest <= 50 };
  },

  async 'a job fails while the agent works elsewhere'(server) {
    await server.run('sleep 0.3; false', { session_id: 'build', timeout: 0.01 });
    const met = (await server.run('sleep 1')).text.includes('meanwhile build exited 1');
    return { result: met ? 'the next reply says so' : 'not mentioned', met };
  },

  async 'break a file under `vitest --watch`, and get that run'(server) {
    const cwd = folder({ 'a.mjs': 'export default 1', 'a.test.mjs': "import a from './a.mjs'; test('a', () => expect(a).toBe(1))" });
    await server.run(`${program('vitest')} --watch --globals`, { cwd, until: 'for file changes' });
    fs.writeFileSync(path.join(cwd, 'a.mjs'), 'export default 2');
    const { last, result } = await cost(server, () => server.call('wait_for', { text: 'for file changes', new: true }));
    return { result, met: /1 failed/.test(last.text) };
  },

  async 'find a line printed five commands ago'(server) {
    await server.run('seq 900; echo "token: $((6 * 7))"; seq 900');
    for (let n = 0; n < 4; n++) await server.run('seq 1500');
    const { last, bytes, result } = await cost(server, () => server.call('read_output', { search: 'token', all_commands: true }));
    return { result, met: last.text.includes('token: 42') && bytes < 500 };
  },

  async 'one failure among 6,000 passing tests'(server) {
    const cwd = folder({
      'test_many.py': `import unittest\nclass Many(unittest.TestCase): pass\nfor n in range(6001):
    setattr(Many, f"test_error_{n:04}", lambda self, n=n: self.assertNotEqual(n, 3000))`,
    });
    const { last, result } = await cost(server, () => server.run('python3 -m unittest -v 2>&1 | head -n 6001', { cwd }));
    return { result, met: /test_error_3000.*FAIL/.test(last.text) };
  },

  async 'one error among 6,000 identical warnings'(server) {
    const warnings = "yes 'warning: unused variable' | head -n 3000";
    const { last, bytes, result } = await cost(server, () => server.run(`${warnings}; echo 'error: no such file'; ${warnings}`));
    return { result, met: last.text.includes('error: no such file') && bytes < 300 };
  },

  async "`sh -c 'exit 3' \\| tail -1`"(server) {
    const said = [];
    for (const shell of ['bash', 'zsh', 'fish']) {
      const { text } = await server.run("sh -c 'exit 3' | tail -1", { session_id: shell, shell });
      if (text.includes('stage 1 exited 3')) said.push(shell);
    }
    return { result: `names stage 1 in ${said.join(', ')}`, met: said.length === 3 };
  },

  async '20 keys of editing and scrolling in vim'(server) {
    const keys = 'j j w x j Ctrl+E Ctrl+E Ctrl+E j A ; Escape j J u Ctrl+Y k ~ j Ctrl+E'.split(' ');
    const used = [];
    for (const show of ['screen', 'changes']) {
      const cwd = folder({ 'text.md': fs.readFileSync(path.join(root, 'index.d.ts'), 'utf8').slice(3000) });
      await server.run('vim -u NONE -N -n text.md', { session_id: show, cwd });
      const { bytes } = await cost(server, async () => {
        for (const key of keys) await server.call('sendKey', { key, session_id: show, show });
      });
      used.push(Math.round(bytes / keys.length));
    }
    return { result: `${used[1]} bytes a key with \`changes\`, ${used[0]} without`, met: used[1] * 10 <= used[0] };
  },

  async 'ArrowDown in whiptail'(server) {
    await server.run('whiptail --menu Pick 15 40 3 a Apple b Banana c Cherry');
    const met = /selected .*Banana/.test((await server.call('sendKey', { key: 'ArrowDown' })).text);
    return { result: met ? 'the reply names the row' : 'the row is not named', met };
  },
};

/**
 * @param {string} client
 * @param {number} goal
 * @returns {Promise<Result>}
 */
async function longBuild(client, goal) {
  const server = await Mcp.start(OURS, client);
  let { meta } = await server.call('persistent_shell', { command: 'for n in $(seq 60); do sleep 10; echo "step $n"; done' });
  while (meta.state === 'running') ({ meta } = await server.call('wait_for'));
  await server.close();
  return { result: `${server.calls} calls`, met: server.calls <= goal };
}

/** @type {(job: string, result: Result) => string[]} */
const row = (job, { result, met }) => [job, result, met ? 'met' : 'MISSED'];

/** It takes ten minutes, nearly all of them asleep. */
export async function* workflows() {
  const builds = [longBuild('codex-mcp-client', 3), longBuild('claude-code', 2)];
  if (!fs.existsSync(program('vitest'))) execFileSync('npm', ['install', '--silent', '--prefix', tools, ...PACKAGES], { stdio: 'inherit' });
  for (const [job, run] of Object.entries(JOBS)) yield row(job, await withOurs(run));
  yield row('a ten-minute build, as Codex', await builds[0]);
  yield row('a ten-minute build, as Claude Code', await builds[1]);
}

// A day's terminal work, with no sleep and no poll.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gate } from '../support/gate.mjs';
import { needs } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';

test('a failing command gives its output and exit code in one call', async (t) => {
  const { run, cwd } = await startServer(t);
  const first = await run('echo out; echo err >&2; (exit 3)');
  assert.equal(first.output, 'out\nerr');
  assert.match(first.footer, /^\[default: exit 3, [\d.]+s, in \/.+\]$/);
  assert.equal(first.isError, false);
  const { duration_ms, ...facts } = first.meta;
  assert.equal(typeof duration_ms, 'number');
  assert.deepEqual(facts, {
    session_id: 'default',
    command_id: 1,
    state: 'idle',
    certain: true,
    exit_code: 3,
    cwd,
    timed_out: false,
    truncated: false,
    total_lines: 2,
  });
  assert.match((await run('echo $?')).text, /^3\n\[default: exit 0, [\d.]+s\]$/);
});

test('cd, export and functions persist, and stay out of other sessions', async (t) => {
  const { run, cwd } = await startServer(t, { files: { 'sub/file': '' } });
  const moved = await run('cd sub; export COLOUR=red; declare -a list=(a b); greet() { echo "hi $1"; }');
  assert.equal(moved.footer.match(/ in ([^;\]]*)/)[1], `${cwd}/sub`);
  assert.equal((await run('pwd; printenv COLOUR; greet "${list[1]}"')).output, `${cwd}/sub\nred\nhi b`);
  const other = await run('pwd; echo "[$COLOUR]"; type -t greet', { session_id: 'other' });
  assert.equal(other.output, `${cwd}\n[]`);
});

test('a function is defined and called in the Python REPL', needs('python3'), async (t) => {
  const { run, send } = await startServer(t);
  assert.equal((await run('python3 -q')).output, '>>>');
  assert.equal((await send('def double(x):')).output, '...');
  await send('    return x * 2');
  assert.equal((await send('')).output, '>>>');
  assert.equal((await send('double(21)')).output, '42\n>>>');
  assert.equal((await send('import time; time.sleep(0.4); print("late")')).output, 'late\n>>>');
  assert.equal((await send(`len("${'x'.repeat(500)}")`)).output, '500\n>>>');
  assert.equal((await send('a = 1\nb = 2\nprint(a + b)')).output, '3\n>>>');
  const left = await send('exit(4)');
  assert.deepEqual([left.meta.state, left.meta.exit_code], ['idle', 4]);
});

test('a file is edited and saved in vim', needs('vim'), async (t) => {
  const { run, send, type, press, cwd } = await startServer(t, { files: { 'a.txt': 'one\ntwo\n' } });
  const opened = await run('vim a.txt');
  assert.equal(opened.meta.state, 'needs_input');
  assert.match(opened.output, /^one\ntwo\n~/);
  assert.match((await type('Gothree')).output, /^one\ntwo\nthree\n[^]*-- INSERT --/);
  await press('Escape');
  assert.equal((await send(':wq')).meta.exit_code, 0);
  assert.equal(fs.readFileSync(path.join(cwd, 'a.txt'), 'utf8'), 'one\ntwo\nthree\n');
});

test('a search in less moves to the match', needs('less'), async (t) => {
  const { run, send, press } = await startServer(t);
  await run('seq -f "row %g" 500 > rows');
  assert.match((await run('echo before; less rows')).output, /^row 1\n/);
  assert.match((await send('/row 321')).output, /^row 321\nrow 322\n/);
  const left = await press('q');
  assert.deepEqual([left.output, left.meta.state], ['before', 'idle']);
});

test('a server is started, awaited, fetched from and stopped', needs('curl'), async (t) => {
  const server = `require('http').createServer((_, res) => res.end('pong'))
    .listen(0, '127.0.0.1', function () { console.log('ready on', this.address().port) })`;
  const { run, call, press } = await startServer(t, { files: { 'server.js': server } });
  const web = { session_id: 'web' };
  const startUp = gate(t);
  const started = await run(`${startUp.command}; node server.js # ready on 0`, { ...web, timeout: 0.1 });
  assert.deepEqual([started.meta.state, started.meta.timed_out, started.isError], ['running', true, false]);
  const [ready] = await Promise.all([call('wait_for', { ...web, regex: 'ready on \\d+' }), startUp.open()]);
  assert.deepEqual([ready.meta.matched, ready.meta.state], [true, 'running']);
  const [port] = ready.output.match(/\d+/);
  assert.equal((await run(`curl -s http://127.0.0.1:${port}`)).output, 'pong');

  const refused = await run('echo no', web);
  assert.equal(refused.isError, true);
  assert.match(refused.text, /^node is still running.*Ctrl\+C/);
  const stopped = await press('Ctrl+C', web);
  assert.deepEqual([stopped.meta.state, stopped.meta.exit_code], ['idle', 130]);
});

test('one error among 50,000 lines is found, and the gap names the rest', async (t) => {
  const { run, call } = await startServer(t);
  const all = await run(`seq 50000 | awk '{ print $1 == 25000 ? "ERROR: disk" : "step " $1 " ok" }'`);
  const found = await call('read_output', { search: 'ERROR' });
  assert.equal(found.output, '25000: ERROR: disk');
  assert.ok(Buffer.byteLength(all.text) < 8000 && Buffer.byteLength(all.text + found.text) < 20_000);
  assert.deepEqual([all.meta.truncated, all.meta.total_lines], [true, 50_000]);

  // The call that the gap names gives exactly what was left out.
  const [head, gap, tail] = all.output.split(/\n(\[….*…\])\n\[… these look like errors: …\]\n25000: ERROR: disk\n\[…\]\n/);
  const missing = await call('read_output', { ...JSON.parse(gap.match(/\{.*\}/)[0]), max_chars: 1e6 });
  assert.ok(tail.length > head.length);
  const expected = Array.from({ length: 50_000 }, (_, n) => (n === 24_999 ? 'ERROR: disk' : `step ${n + 1} ok`));
  assert.equal([head, missing.output, tail].join('\n'), expected.join('\n'));
  const page = await call('read_output', { from_line: 300, max_chars: 30 });
  assert.match(page.output, /^step 300 ok\nstep 301 ok\n\[.*"from_line":302,"lines":49699.*\]$/);
  assert.equal((await call('read_output', { from_line: -2 })).output, 'step 49999 ok\nstep 50000 ok');
});

test('a here-document lands byte for byte, and a long line comes back whole', async (t) => {
  const { run, cwd } = await startServer(t);
  const text = Array.from({ length: 200 }, (_, n) => `\tline ${n}\t!! "a!b" '$HOME' \\ é \`x\`\n`).join('');
  assert.equal((await run(`cat > out <<'EOF'\n${text}EOF`)).meta.exit_code, 0);
  assert.equal(fs.readFileSync(path.join(cwd, 'out'), 'utf8'), text);
  const line = '0123456789'.repeat(500);
  assert.equal((await run(`echo ${line}`)).output, line);
  assert.match((await run(`echo a; echo ${line.repeat(6)}; echo z`)).output, /^a\n\d{2000,}\n.*1 line left out.*\n\d{4000,}\nz$/);
});

test('output is what a person would have read', async (t) => {
  const { run } = await startServer(t);
  const printed = String.raw`\033[31mred\033[0m\tx\n\n10%%\r100%%\n\377\nno newline`;
  assert.equal((await run(`printf '${printed}'`)).output, 'red\tx\n\n100%\n\uFFFD\nno newline');
});

test('the next command works after exit, kill -9 and an unclosed quote', async (t) => {
  const { run, call, cwd } = await startServer(t, { files: { 'sub/file': '' } });
  await run('cd sub');
  for (const [command, code] of [
    ['echo bye; exit 7', 7],
    ['echo bye; kill -9 $$', 137],
  ]) {
    const ended = await run(command);
    assert.deepEqual([ended.output, ended.meta.state, ended.meta.exit_code], ['bye', 'ended', code]);
    assert.equal((await call('read_output', { from_line: 1, lines: 1 })).output, 'bye');
    const next = await run('pwd');
    assert.equal(next.output, `${cwd}/sub`);
    assert.match(next.footer, /fresh shell/);
  }
  await run('cd ..; exit');
  assert.equal((await run('pwd')).output, cwd);
  await run('kept=yes');
  const broken = await run('echo "unclosed');
  assert.equal(broken.meta.exit_code, 2);
  assert.match(broken.output, /^[^\n]*unexpected EOF[^\n]*$/);
  assert.equal((await run('echo $kept')).output, 'yes');
});

test('overlapping calls to one session run in the order they came', async (t) => {
  const { run } = await startServer(t);
  const replies = await Promise.all(Array.from({ length: 50 }, (_, n) => run(`all="$all ${n}"; echo ${n}`)));
  assert.deepEqual(replies.map((reply) => Number(reply.output)), [...replies.keys()]);
  assert.equal((await run('echo $all')).output, [...replies.keys()].join(' '));
  const [, after] = await Promise.all([run('exit'), run('echo again')]);
  assert.equal(after.output, 'again');
});

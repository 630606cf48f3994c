// Terminal: running, typing, waiting and looking.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Terminal } from 'terminal-mcp';
import { isRunning, open, patient } from '../support/library.mjs';
import { needs } from '../support/programs.mjs';
import { tempDir, until } from '../support/server.mjs';

test('run gives output, exit code, state and directory, and the shell keeps its state', async (t) => {
  const cwd = tempDir(t, { 'sub/file': '' });
  const term = await open(t, { cwd: pathToFileURL(cwd), env: { GREETING: 'héllo', UNSET: undefined } });
  assert.deepEqual(await term.run('cd sub; x=1; echo "$GREETING ${UNSET-none}"; (exit 3)'), {
    output: 'héllo none',
    commandId: 1,
    exitCode: 3,
    state: 'idle',
    certain: true,
    cwd: path.join(cwd, 'sub'),
    timedOut: false,
    notes: [],
  });
  assert.equal((await term.run('echo $x $$')).output, `1 ${term.pid}`);
});

test('output is not clipped', async (t) => {
  const { output } = await (await open(t)).run('seq 1 50000');
  assert.equal(output, Array.from({ length: 50000 }, (_, index) => index + 1).join('\n'));
});

test('run returns at a question, and send answers it', async (t) => {
  const term = await open(t);
  const asked = await term.run('read -p "Name? " name; read -sp "Password: " word; echo; echo "$name ${#word}"');
  assert.deepEqual([asked.output, asked.state, asked.exitCode], ['Name?', 'needs_input', null]);
  await assert.rejects(term.run('echo no'), { code: 'BUSY', message: /with send\(\) or press\(\), or open another/ });
  assert.equal((await term.send('Ada', patient)).state, 'needs_password');
  const done = await term.send('secret', patient);
  assert.deepEqual([done.output.trim(), done.state, done.exitCode], ['Ada 6', 'idle', 0]);
});

test('a timeout leaves the command running, and Ctrl+C ends it', async (t) => {
  const term = await open(t);
  const { timedOut, state } = await term.run('echo begun; sleep 600', { timeoutMs: 0 });
  assert.deepEqual([timedOut, state], [true, 'running']);
  await assert.rejects(term.run('true'), { code: 'BUSY', message: /with waitFor\(\), stop it with press\('Ctrl\+C'\)/ });
  assert.equal((await term.press('Ctrl+C', patient)).exitCode, 130);
});

test('calls start in the order they were made', async (t) => {
  const term = await open(t);
  const numbers = Array.from({ length: 40 }, (_, index) => String(index));
  const runs = await Promise.all(numbers.map((number) => term.run(`all="$all ${number}"; echo ${number}`)));
  assert.deepEqual(runs.map(({ output }) => output), numbers);
  assert.equal((await term.run('echo $all')).output, numbers.join(' '));

  await term.run('read line; echo "<$line>"');
  const typed = numbers.map((number) => term.type(`${number},`, { timeoutMs: 0 }));
  await Promise.all([...typed, term.press('Enter', { timeoutMs: 0 }), term.waitFor(`<${numbers.join(',')},>`)]);
});

test('a wait holds up no later call', async (t) => {
  const term = await open(t);
  await term.run('read answer; echo "got $answer"');
  await Promise.all([term.waitFor('got it'), term.send('it')]);
});

test('waitFor takes a string, a RegExp, and an object', async (t) => {
  const term = await open(t, { command: 'echo "ready on 3000 (a+b)"; read x; echo second; sleep 600' });
  assert.equal((await term.waitFor(/READY on \d+/i)).output, 'ready on 3000 (a+b)');
  assert.equal((await term.waitFor('(a+b)')).output, '[… the match, at line 1: …]\nready on 3000 (a+b)');
  await term.waitFor({ text: '3000' });
  assert.equal((await term.waitFor()).state, 'needs_input');
  await term.send('', { timeoutMs: 0 });
  await term.waitFor({ regex: /^second$/ });
  assert.equal((await term.waitFor({ quietMs: 20 })).state, 'running');
});

test('waitFor waits for text to be gone', async (t) => {
  const term = await open(t, { command: String.raw`printf Loading; read -s x; printf '\r\033[KDone'; sleep 600` });
  await term.waitFor('Loading');
  await assert.rejects(term.waitFor({ gone: 'Loading', timeoutMs: 20 }), { message: /waiting for "Loading" to go/ });
  await term.send('', { timeoutMs: 0 });
  for (const gone of [{ gone: 'Loading' }, { gone: /Load/ }, { text: 'Loading', gone: true }]) await term.waitFor(gone);
  assert.equal(term.screen().content, 'Done');
});

test('waitFor rejects with the screen, at a timeout and when the command ends', async (t) => {
  const term = await open(t, { command: 'echo compiling; read x; echo failed; exit 2' });
  await term.waitFor('compiling');
  await assert.rejects(term.waitFor(/ready/, { timeoutMs: 30 }), {
    code: 'TIMEOUT',
    message: 'Timed out after 30 ms waiting for /ready/. The screen shows:\ncompiling',
    stack: /terminal\.test\.mjs/,
  });
  const { output } = await term.send('', { timeoutMs: 0 });
  await assert.rejects(term.waitFor('ready', { timeoutMs: Infinity }), {
    code: 'ENDED',
    message: /exit code 2.*"ready".*\ncompiling\n\nfailed$/,
  });
  assert.match(output + (await term.waitFor()).output, /failed/, 'a wait that rejected has used up no output');
});

test('an abort stops the wait and leaves the program running', async (t) => {
  const term = await open(t);
  const controller = new AbortController();
  const { signal } = controller;
  await term.run('true', { signal });
  assert.equal(getEventListeners(signal, 'abort').length, 0);

  const running = term.run('echo begun; sleep 600', { signal, timeoutMs: Infinity });
  await term.waitFor('begun');
  controller.abort('enough');
  const aborted = { name: 'AbortError', code: 'ABORTED', cause: 'enough' };
  await assert.rejects(running, aborted);
  await assert.rejects(term.press('Ctrl+C', { signal }), aborted);
  assert.equal((await term.type('', { timeoutMs: 0 })).state, 'running');
});

test('an abort during open ends the shell', async (t) => {
  const home = tempDir(t, { '.bashrc': 'echo $$ > ~/pid.new; mv ~/pid.new ~/pid; sleep 600' });
  const controller = new AbortController();
  const opening = Terminal.open({ shell: 'bash', env: { HOME: home }, signal: controller.signal });
  await until(() => fs.existsSync(path.join(home, 'pid')));
  controller.abort();
  await assert.rejects(opening, { code: 'ABORTED' });
  assert.equal(isRunning(Number(fs.readFileSync(path.join(home, 'pid'), 'utf8'))), false);
});

test('screen, cell and screenshot show the same picture', async (t) => {
  const draw = String.raw`\033]2;demo\007\033[1;31mA\033[0;48;2;1;2;3m日\033[0m\n\033[7mchosen\033[0m`;
  const term = await open(t, { command: `printf '${draw}'; read x`, cols: 20, rows: 5 });
  await term.waitFor('chosen');
  const { highlighted, ...screen } = term.screen();
  assert.deepEqual(screen, {
    content: 'A日\nchosen',
    cursor: { x: 6, y: 1 },
    dimensions: { cols: 20, rows: 5 },
    title: 'demo',
  });
  assert.deepEqual(highlighted.at(-1), { x: 0, y: 1, text: 'chosen' });
  const pick = ({ text, width, fg, bg, bold }) => [text, width, fg, bg, bold];
  assert.deepEqual(pick(term.cell(0, 0)), ['A', 1, 1, null, true]);
  assert.deepEqual(pick(term.cell(1, 0)), ['日', 2, null, '#010203', false]);
  assert.throws(() => term.cell(20, 0), { code: 'INVALID_ARGUMENT', message: /20 by 5/ });

  assert.equal(await term.screenshot(), screen.content);
  assert.match(await term.screenshot('ansi'), /\x1b\[0;7mchosen/);
  assert.match(await term.screenshot('svg'), /^<svg[^]*chosen/);
  const png = await term.screenshot('png');
  assert.equal(png.toString('latin1', 1, 4), 'PNG');
  await term.close();
  assert.deepEqual(await term.screenshot('png'), png);
});

test('vim is edited with keys and the mouse', needs('vim'), async (t) => {
  const cwd = tempDir(t, { 'a.txt': 'one two three\n' });
  const term = await open(t, { cwd, command: 'vim -u NONE -i NONE -N -c "set mouse=a ttymouse=sgr" a.txt' });
  await term.waitFor('one two three');
  await term.click({ text: 'three' }, patient);
  await term.type('iand', patient);
  await term.press(' ', 'Escape', patient);
  await term.click({ x: 0, y: 0, action: 'drag', to: { x: 3, y: 0 } }, patient);
  await term.press('d', patient);
  await assert.rejects(term.click({ text: 'four' }), { code: 'NOT_FOUND', message: /two and three/ });
  await term.send(':wq', patient);
  assert.equal((await term.waitFor()).state, 'ended');
  assert.equal(fs.readFileSync(path.join(cwd, 'a.txt'), 'utf8'), 'two and three\n');
});

test('resize reaches the program', async (t) => {
  const term = await open(t);
  await term.resize(80, 24);
  assert.deepEqual(term.screen().dimensions, { cols: 80, rows: 24 });
  assert.equal((await term.run('stty size')).output, '24 80');
});

test('a recording holds what was run, and on-failure keeps only a failure', async (t) => {
  const [term, outputDir] = [await open(t), tempDir(t)];
  const recording = await term.record({ outputDir, idleTimeLimitMs: 1500 });
  const unneeded = await term.record({ outputDir, mode: 'on-failure' });
  await term.run('echo $((6 * 7))');
  const summary = await recording.stop();
  assert.deepEqual([summary.path, summary.saved, summary.stopReason], [recording.path, true, 'explicit']);
  const [header, ...events] = fs.readFileSync(recording.path, 'utf8').trim().split('\n').map(JSON.parse);
  assert.equal(header.idle_time_limit, 1.5);
  assert.match(events.map(([, , text]) => text).join(''), /42\r\n/);
  await term.close();
  const { saved, stopReason } = await unneeded.stop();
  assert.deepEqual([saved, stopReason], [false, 'session_exit']);
  assert.deepEqual(fs.readdirSync(outputDir), [path.basename(recording.path)]);
});

test('close ends every process, settles every call, and leaves the screen', async (t) => {
  const term = await open(t);
  const pid = Number((await term.run('(nohup sleep 600 >/dev/null 2>&1 & echo $!)')).output);
  const running = term.run('echo begun; sleep 600', { timeoutMs: Infinity });
  await term.waitFor('begun');
  const waiting = assert.rejects(term.waitFor('never', { timeoutMs: Infinity }), { code: 'ENDED' });
  await Promise.all([term.close(), term[Symbol.asyncDispose](), running, waiting]);
  assert.deepEqual([isRunning(term.pid), isRunning(pid)], [false, false]);
  assert.match(term.screen().content, /begun/);
  await assert.rejects(term.run('true'), { code: 'ENDED', message: /closed/ });
});

test('wrong arguments are refused by name, and the terminal lives on', async (t) => {
  const term = await open(t);
  const cycle = {};
  cycle.filesystem = cycle;
  const cases = [
    [() => Terminal.open('bash'), /options must be an object/],
    [() => Terminal.open({ colums: 80 }), /no option colums.*cols/],
    [() => Terminal.open({ cols: 1 }), /cols must be a whole number from 2 to 1000, not 1/],
    [() => Terminal.open({ env: { A: 1 } }), /env\.A must be a string/],
    [() => Terminal.open({ env: { 'A=B': '' } }), /"A=B" cannot be set/],
    [() => Terminal.open({ sandbox: cycle }), /sandbox must be plain JSON/],
    [() => Terminal.open({ sandbox: { filesytem: {} } }), /filesytem/],
    [async () => new Terminal(), /Terminal\.open/],
    [() => term.run(), /command must be/],
    [() => term.run('a\0b'), /NUL/],
    [() => term.run('true', { timeout: 5 }), /no option timeout.*timeoutMs/],
    [() => term.run('true', { timeoutMs: NaN }), /timeoutMs must be/],
    [() => term.run('true', { signal: {} }), /AbortSignal/],
    [() => term.send(5), /text must be a string/],
    [() => term.press(), /needs a key/],
    [() => term.press('Entr'), /Entr/],
    [() => term.click({ x: 1 }), /both x and y/],
    [() => term.click({ x: 1, y: 1, action: 'drag' }), /go together/],
    [() => term.waitFor(''), /condition must be/],
    [() => term.waitFor({ gone: true }), /gone needs/],
    [() => term.waitFor({ text: 'a', regex: /b/ }), /one string or RegExp/],
    [() => term.screenshot('jpeg'), /one of text, ansi, svg, png/],
    [() => term.resize(80), /rows must be/],
    [() => term.record({ mode: 'never' }), /mode must be/],
    [async () => term.cell(-1, 0), /x must be/],
  ];
  for (const [call, message] of cases) await assert.rejects(call, { code: 'INVALID_ARGUMENT', message });
  await assert.rejects(Terminal.open({ shell: 'no-such-shell' }), { code: 'NOT_FOUND', message: /no-such-shell/ });
  await assert.rejects(Terminal.open({ cwd: '/no/such/folder' }), { code: 'NOT_FOUND', message: /no\/such\/folder/ });
  await assert.rejects(term.click({ x: 0, y: 0 }), { code: 'UNSUPPORTED' });
  assert.equal((await term.run('echo fine \ud800', { timeoutMs: null })).output, 'fine \ufffd');
});

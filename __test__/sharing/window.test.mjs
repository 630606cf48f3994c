// `share` as the person finds it: their own shell, and their terminal left in order.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { commandLine, machine } from '../support/person.mjs';
import { find, needs } from '../support/programs.mjs';
import { defer, until } from '../support/server.mjs';

test('with no command it shares, keeps the screen and TERM, follows the size and passes on the exit code', async (t) => {
  const person = await machine(t).terminal({ env: { TERM: 'vt220', PAGER: 'my-pager' } });
  await person.enter(`echo earlier; ${commandLine()}; echo "code $?"`);
  await person.sees(/^earlier\nterminal-mcp: agents can read and type[^]*mine>$/m);
  await person.enter('echo "$TERM $PAGER $(stty size)"; printf "\\e[31mred\\e[m\\n"');
  await person.sees(/^vt220 my-pager 30 100\nred\nmine>$/m);
  assert.match(JSON.parse((await person.call('takeScreenshot', { format: 'ansi' })).text).content, /31mred/);
  await person.resize(70, 20);
  await person.enter('until [ "$(stty size)" = "20 70" ]; do sleep 0.05; done; exit 7');
  await person.sees(/has ended\.\ncode 7\nouter>$/);
});

test('every line of a flood reaches the window', async (t) => {
  const person = await machine(t).terminal();
  await person.share();
  await person.enter('seq 200000');
  await person.sees(/200000\nmine>$/);
  const { text } = await person.call('read_output', { search: '^\\d+$', context: 0 });
  assert.match(text, /\b200000 matches/);
});

test("the person's terminal answers queries, once, and its mouse works", async (t) => {
  const here = machine(t);
  const [person, agent] = await Promise.all([here.terminal(), here.server()]);
  await person.share();
  const asked = await agent.run(`stty -echo; printf '\\e[5n\\e[c'; read -rd c reply; stty echo; echo "\${reply//$'\\e'/^}"`);
  await person.sees(/^\^\[0n\^\[\?62;22\nmine>$/m);
  assert.ok(!asked.isError);

  await person.enter(`printf '\\e[?1000;1006hclick\\n'; read -rsd m event; printf '\\e[?1000l%s\\n' "\${event##*<}"`);
  await person.sees(/^click$/m);
  await person.call('send_mouse', { action: 'click', x: 4, y: 2, timeout: 0 });
  await person.sees(/^0;5;3$/m);
});

for (const [ending, code, end] of [
  ['the shell is killed', 137, ({ shell }) => process.kill(shell, 'SIGKILL')],
  ['share is told to stop', 129, ({ pid }) => process.kill(pid, 'SIGTERM')],
]) {
  test(`the terminal is left in order when ${ending}`, async (t) => {
    const here = machine(t);
    const person = await here.terminal();
    await person.enter(`a=$(stty -g); ${commandLine('share')}; c=$?; [ "$a" = "$(stty -g)" ] && echo "same $c"`);
    const [, pid] = await person.sees(/shared-(\d+)[^]*mine>$/);
    await person.enter("printf '\\e[?1049h\\e[?1003h\\e(0\\e[H123'; read");
    await person.sees(/^123$/);
    end({ pid: Number(pid), shell: (await here.ls())[0].pid });
    await person.sees(new RegExp(`agents can[^]*^same ${code}\\nouter>$`, 'm'));
    assert.ok((await person.call('send_mouse', { action: 'click', x: 0, y: 0 })).isError);
    assert.deepEqual(fs.readdirSync(here.env.XDG_RUNTIME_DIR, { recursive: true }), []);
  });
}

test('modes that change what the keyboard sends are switched off at exit', async (t) => {
  const here = machine(t);
  const person = await here.terminal();
  await person.share();
  const { path: file } = JSON.parse((await person.call('startRecording', { outputDir: here.cwd })).text);
  await person.enter("printf '\\e[?9001h\\e[?2031h\\e[>1u\\e[>4;2m\\e[?1049h'; exit");
  await person.sees(/outer>$/);
  const events = fs.readFileSync(file, 'utf8').trim().split('\n').slice(1).map((line) => JSON.parse(line));
  const after = events.map((event) => event[2]).join('').split('\x1b[?1049l')[1];
  for (const off of ['?9001l', '?2031l', '<99u', '=0u', '>4;0m']) assert.ok(after.includes(`\x1b[${off}`), off);
});

test('being told to stop saves the history, and spares a job that the person detached', async (t) => {
  const here = machine(t);
  const person = await here.terminal();
  const { pid } = await person.share();
  await person.enter('nohup sh -c "until [ -e go -o ! -d ~ ]; do sleep 0.05; done; touch done" >/dev/null 2>&1 & disown');
  await person.sees(/\[1\] \d+\nmine>$/);
  await until(async () => (await here.ls())[0].state === 'idle');
  process.kill(pid, 'SIGHUP');
  await person.sees(/outer>$/);
  fs.writeFileSync(path.join(here.cwd, 'go'), '');
  await until(() => fs.existsSync(path.join(here.cwd, 'done')));
  assert.match(fs.readFileSync(path.join(here.env.HOME, '.bash_history'), 'utf8'), /^nohup sh/m);
});

test('closing the window ends the session', async (t) => {
  const here = machine(t);
  const person = await here.terminal();
  const { id } = await person.share();
  process.kill(person.pid, 'SIGKILL');
  await until(() => !fs.existsSync(path.join(here.env.XDG_RUNTIME_DIR, 'terminal-mcp', `${id}.sock`)));
});

test('a window that hangs is passed by, and later given the screen', async (t) => {
  const here = machine(t);
  const [person, agent] = await Promise.all([here.terminal(), here.server()]);
  await person.share();
  await agent.run('true');
  process.kill(person.pid, 'SIGSTOP');
  defer(t, () => process.kill(person.pid, 'SIGCONT'));
  assert.equal((await agent.run('seq 100000', { timeout: 100 })).meta.total_lines, 100000);
  process.kill(person.pid, 'SIGCONT');
  await person.sees(/^99972\n[^]*100000\nmine>$/);
});

for (const [shell, rc, prompt] of [
  ['zsh', '.zshrc', "PS1='mine> '"],
  ['fish', '.config/fish/config.fish', "function fish_prompt; printf 'mine> '; end"],
]) {
  test(`$SHELL may be ${shell}`, needs(shell), async (t) => {
    const here = machine(t, { [rc]: `${prompt}\n` });
    const [person, agent] = await Promise.all([here.terminal({ env: { SHELL: find(shell) } }), here.server()]);
    await person.share();
    assert.equal((await agent.run('echo one two | tr o 0')).output, '0ne tw0');
    await person.sees(/mine> echo one two \| tr o 0\n0ne tw0\nmine>$/);
  });
}

test('without a terminal it says so', async (t) => {
  const { code, stderr } = await machine(t).cli('share');
  assert.equal(code, 2);
  assert.match(stderr, /`share` needs a terminal/);
});

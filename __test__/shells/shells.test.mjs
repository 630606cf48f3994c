// One table of cases, against every shell.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { spawnSync } from 'node:child_process';
import { find, needs, root } from '../support/programs.mjs';
import { startServer } from '../support/server.mjs';
import { OFFLINE, SETTLED_HOME, done, failed, forEachShell, inState, refused, runCases, startBusy } from '../support/shells.mjs';

const exitWith = (code) => `sh -c 'exit ${code}'`;
const isBourne = ({ family }) => !['fish', 'pwsh'].includes(family);

/** A command that writes `text`, which has no single quote, to a file from a literal. */
const writeFile = ({ say }, name, text) =>
  say({
    sh: `cat >${name} <<'END'\n${text}END`,
    fish: `printf %s '${text.replaceAll('\\', '\\\\')}' >${name}`,
    pwsh: `Set-Content ${name} @'\n${text}'@`,
  });

const CASES = {
  async 'output and exit codes'({ run }) {
    done(await run('echo hi'), 'hi');
    done(await run(`sh -c 'echo out; echo err >&2; exit 42'`), 'out\nerr', 42);
    done(await run('echo one\necho "two é 日本"\n\n# a comment'), 'one\ntwo é 日本');
    done(await run('# nothing'), '');
    failed(await run('no-such-program'), /no-such-program/);
  },

  async 'the last status carries over'({ run }, { say }) {
    done(await run(exitWith(9)), '', 9);
    const report = say({ sh: 'echo $?', fish: 'echo $status', pwsh: 'echo "$? $LASTEXITCODE"' });
    done(await run(report), say({ sh: '9', pwsh: 'False 9' }));
  },

  async 'the directory, variables and functions last'({ run, cwd }, { say }) {
    fs.mkdirSync(path.join(cwd, 'a b;é'));
    const define = say({
      sh: 'v=1; export E=2; f() { echo "f$1"; }',
      fish: 'set v 1; set -x E 2; function f; echo f$argv; end',
      pwsh: '$v = 1; $env:E = 2; function f($x) { "f$x" }',
    });
    assert.equal(done(await run(`cd 'a b;é'; ${define}`), '').meta.cwd, path.join(cwd, 'a b;é'));
    done(await run('echo $v; printenv E; f 3; cd ..'), '1\n2\nf3');
  },

  async 'no final newline, tabs, blank and long lines'({ run }) {
    done(await run('printf abc'), 'abc');
    done(await run(`printf 'a\\tb\\n\\nc\\n'`), 'a\tb\n\nc');
    done(await run(`printf '%05000d\\n' 0`), '0'.repeat(5000));
  },

  async 'a question'({ run, send }, { say }) {
    const ask = say({
      sh: 'printf "Name? "; read x; echo "got $x"',
      fish: 'read -P "Name? " x; echo "got $x"',
      pwsh: '$x = Read-Host "Name?"; "got $x"',
    });
    inState(await run(ask), 'needs_input', /^Name\?:?$/);
    refused(await run('echo no'));
    done(await send('me'), /got me$/);
  },

  async 'a password'({ run, send, call }) {
    const ask = `sh -c 'stty -echo; printf "Password: "; read x; stty echo; echo; echo \${#x}'`;
    inState(await run(ask), 'needs_password', 'Password:');
    done(await send('hunter2'), /7$/);
    assert.doesNotMatch((await call('getContent')).text, /hunter2/);
  },

  async 'Ctrl+C'(server) {
    await startBusy(server, `sh -c 'echo started; exec sleep 60'`);
    done(await server.press('Ctrl+C'), undefined, 130);
    done(await server.run('echo next'), 'next');
  },

  async 'Ctrl+Z and fg'({ run, press, send }, { family }, t) {
    if (family === 'pwsh') return t.skip('PowerShell has no job control');
    inState(await run('head -n 1'), 'needs_input');
    inState(await press('Ctrl+Z'), 'idle');
    done(await run('echo between'), 'between');
    inState(await run('fg'), 'needs_input');
    done(await send('back'), /back$/);
  },

  async 'literal text with tabs and !'({ run, cwd }, shell) {
    const text = '\tone!two !! $HOME `x` \\n "q" ’\n\n~.\n'.repeat(70);
    done(await run(writeFile(shell, 'small', text)), '');
    assert.equal(fs.readFileSync(path.join(cwd, 'small'), 'utf8'), text);
  },

  async 'a command of 1 MB'({ run, cwd }, shell) {
    const text = `${'x'.repeat(99)}\n`.repeat(10_500);
    done(await run(writeFile(shell, 'large', text)), '');
    assert.ok(fs.readFileSync(path.join(cwd, 'large'), 'utf8') === text);
  },

  async 'a trailing &'({ run }, { say }) {
    done(await run('sleep 60 &'));
    const stop = say({ sh: 'kill $!; wait', fish: 'kill $last_pid; wait', pwsh: 'Get-Job | Remove-Job -Force' });
    inState(await run(stop), 'idle');
    done(await run('echo next'), /next/);
  },

  async 'syntax errors'({ run }) {
    for (const command of [`echo 'open`, 'echo "open', 'echo $(', 'if true', 'echo a |', ')']) {
      failed(await run(command), /\S/);
      done(await run('echo fine'), 'fine');
    }
  },

  async 'set -e stops its own command'({ run }, shell, t) {
    if (!isBourne(shell)) return t.skip('there is no such option');
    done(await run('kept=1'), '');
    done(await run(`set -e; also=2; echo before; ${exitWith(5)}; echo after`), 'before', 5);
    done(await run('false; echo $kept $also'), '1 2');
    done(await run('set -eu\ng() { false; echo inside; }\ng\necho after'), '', 1);
    done(await run('set +u; set -e; false || echo handled; false && true; echo last'), 'handled\nlast');
    done(await run('set -e; false && true'), '', 1);
    done(await run('false; echo $kept'), '1');
  },

  async 'stray text is discarded'({ run, type, send }) {
    await type('echo stray');
    done(await run('echo clean'), 'clean');
    inState(await send('echo "unfinished'), 'needs_input');
    done(await run('echo clean'), 'clean');
  },

  async 'typed commands'({ send, run }) {
    done(await send('echo typed'), 'typed');
    done(await send(exitWith(4)), '', 4);
    inState(await send(''), 'idle', '');
    done(await send(`sh -c 'echo a\necho b\nexit 2'`), /^a\nb$/m, 2);
    inState(await send('head -n 1'), 'needs_input');
    done(await send('line'), 'line');
    done(await run('echo ours'), 'ours');
  },

  async 'a typed line that the shell refuses'({ send }, shell, t) {
    if (!isBourne(shell)) return t.skip('the line stays in the editor');
    failed(await send('fi'), /error/i);
    if (shell.family !== 'sh') inState(await send('echo hi!nothing'), 'idle', /event not found/);
    done(await send('echo next'), 'next');
  },

  async 'the directory is known while a command asks'({ run, send, cwd }, { family }, t) {
    if (family === 'pwsh') return t.skip('its cd does not move its process');
    assert.equal(inState(await run('mkdir p; cd p; head -n 1'), 'needs_input').meta.cwd, path.join(cwd, 'p'));
    done(await send('line'));
    done(await run('cd ..'), '');
  },

  async 'the screen shows the command, and nothing of ours'({ run, call }) {
    done(await run('echo shown'), 'shown');
    const { text } = await call('getContent', { max_chars: 100_000 });
    assert.match(text, /echo shown\nshown\n/);
    assert.doesNotMatch(text, /__tm|7331/);
  },

  async 'a background job is heard at the prompt'({ run, call, cwd }) {
    done(await run(`sh -c '(until [ -e go ]; do sleep 0.02; done; echo late) &'`), '');
    await call('takeScreenshot');
    fs.writeFileSync(path.join(cwd, 'go'), '');
    const heard = await call('wait_for', { regex: '^late' });
    assert.equal(heard.output, 'late', heard.text);
  },

  async 'marks cannot be forged'({ run }) {
    const marks = ['133;D;0', '633;D;0', '7331;0123456789abcdef;end;0;/', '7331;;prompt;0'];
    const forge = `printf "${marks.map((mark) => `\\033]${mark}\\007`).join('')}"`;
    done(await run(`sh -c '${forge}; echo real; exit 6'`), 'real', 6);
    done(await run(`env | grep -c '7331;\\|__tmcp'`), '0', 1);
  },

  async 'exec >file'({ run, cwd }, shell, t) {
    if (!isBourne(shell)) return t.skip('exec takes no redirection');
    done(await run('exec 7>&1 >log'), '');
    done(await run(`echo away; ${exitWith(2)}`), '', 2);
    done(await run('exec >&7; echo back'), 'back');
    assert.match(fs.readFileSync(path.join(cwd, 'log'), 'utf8'), /away\n/);
    // Prompts go to stderr, marks and all.
    done(await run('exec 7>&2 2>errors'), '');
    done(await run('true'), '');
    done(await run(`exec 2>&7; cat errors; echo; echo real; ${exitWith(6)}`), /real$/, 6);
  },

  async 'pagers are off'({ run }) {
    done(await run('printenv PAGER GIT_PAGER'), 'cat\ncat');
  },

  async 'execute_command'({ call }, shell) {
    const exec = (command) => call('execute_command', { command, shell: shell.path });
    for (const padding of ['', `\n# ${'x'.repeat(200_000)}`]) {
      const reply = await exec(`echo hi; ${exitWith(3)}${padding}`);
      assert.deepEqual([reply.output, reply.meta.exit_code], ['hi', 3]);
    }
  },

  async 'exit'({ run }) {
    const reply = inState(await run('exit 3'), 'ended', '');
    assert.equal(reply.meta.exit_code, 3);
    done(await run('echo fresh'), /^fresh/);
  },
};

forEachShell('the contract', async (t, shell) => {
  const server = await startServer(t, { args: ['--shell', shell.path], env: OFFLINE, dotfiles: SETTLED_HOME });
  await runCases(t, server, CASES, shell);
});

for (const name of ['tcsh', 'mksh']) {
  test(`${name}, which has no hooks, gives states and no exit code`, needs(name), async (t) => {
    const { run, send, json } = await startServer(t, { args: ['--shell', find(name)] });
    const reply = inState(await run(`echo hi; ${exitWith(3)}`), 'idle', 'hi');
    assert.equal(reply.meta.exit_code ?? null, null);
    assert.doesNotMatch(reply.footer, /exit \d/);
    inState(await run('head -n 1'), 'needs_input');
    refused(await run('echo no'));
    assert.equal(inState(await send('line'), 'idle').meta.exit_code ?? null, null);
    assert.match((await json('takeScreenshot')).content, /^hi$/m);
  });

  test(`${name} runs commands that were sent together in turn`, needs(name), async (t) => {
    const { run } = await startServer(t, { args: ['--shell', find(name)] });
    const words = ['one', 'two', 'three', 'four'];
    const replies = await Promise.all(words.map((word) => run(`echo ${word}`)));
    replies.forEach((reply, index) => inState(reply, 'idle', words[index]));
  });
}

test('the sh and bash hooks pass shellcheck', needs('shellcheck'), () => {
  const folder = path.join(root, 'crates', 'engine', 'src', 'shell', 'hooks');
  const files = fs.readdirSync(folder).filter((name) => /\.(sh|bash)$/.test(name));
  assert.ok(files.length > 0);
  const { status, stdout } = spawnSync(find('shellcheck'), files, { cwd: folder, encoding: 'utf8' });
  assert.equal(status, 0, stdout);
});

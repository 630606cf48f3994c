// Start-up files, and commands, that do their worst to the hooks.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { machine } from '../support/person.mjs';
import { find, needs } from '../support/programs.mjs';
import { startServer, until } from '../support/server.mjs';
import * as shells from '../support/shells.mjs';

const { OFFLINE, SETTLED_HOME, behaves, done, forEachShell, inState, refused, runCases } = shells;

const RC_FILES = {
  bash: '.bashrc',
  zsh: '.zshrc',
  sh: '.shrc',
  fish: '.config/fish/config.fish',
  pwsh: '.config/powershell/profile.ps1',
};

/** A server whose `restart(rc)` gives a fresh shell with that start-up file. */
async function start(t, shell, args = []) {
  const env = { ...OFFLINE, ENV: '$HOME/.shrc' };
  const server = await startServer(t, { args: ['--shell', shell.path, ...args], env, dotfiles: SETTLED_HOME });
  const file = path.join(server.env.HOME, RC_FILES[shell.family]);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const restart = async (rc) => {
    await server.call('session_manager', { action: 'close', session_id: 'default' });
    fs.writeFileSync(file, `${rc}\n`);
  };
  return { ...server, restart };
}

/** The wordings that apply to a shell. `bourne` is for bash, zsh and sh. */
const pick = (table, { family }) =>
  Object.entries(table)
    .map(([title, it]) => [title, it[family] ?? (['fish', 'pwsh'].includes(family) ? undefined : it.bourne)])
    .filter(([, text]) => text !== undefined);

/** All that the shells' history files under `home` hold. */
const historyIn = (home) =>
  fs
    .readdirSync(home, { recursive: true })
    .filter((name) => /history(\.txt)?$/.test(name))
    .map((name) => fs.readFileSync(path.join(home, name), 'utf8'))
    .join('');

const OSC_133 = String.raw`\033]133;D;0\007\033]133;A\007`;

/** Each is tried in a start-up file, and as a command. */
const HABITS = {
  'a prompt rebuilt every time': {
    bash: `rebuild() { PS1="$RANDOM> "; PROMPT_COMMAND=rebuild; }; PROMPT_COMMAND=rebuild`,
    zsh: `rebuild() { PS1="$RANDOM> "; precmd_functions=(rebuild) }; precmd_functions=(rebuild)`,
    fish: `function rebuild --on-event fish_prompt; function fish_prompt; echo (random)'> '; end; end`,
  },
  'a prompt hook that prints': {
    bash: `PROMPT_COMMAND='echo noise; false'`,
    zsh: 'precmd() { echo noise }',
    fish: 'function noise --on-event fish_prompt; echo noise; end',
  },
  'a right and many-line prompt': {
    bourne: `PS1='top\nmiddle\n> '`,
    zsh: `PS1=$'top\\nmiddle\\n> ' RPROMPT='%~ %?'`,
    fish: `function fish_prompt; echo top; echo '> '; end; function fish_right_prompt; echo right; end`,
    pwsh: 'function prompt { Write-Host top; "middle`n> " }',
  },
  'no prompt': {
    bourne: 'PS1=',
    bash: 'PS1=; unset PROMPT_COMMAND PS0',
    zsh: 'PS1=; precmd_functions=() preexec_functions=()',
    fish: 'function fish_prompt; end',
  },
  'a DEBUG trap': { bash: `trap 'last=$BASH_COMMAND' DEBUG`, zsh: `trap 'last=$ZSH_DEBUG_CMD' DEBUG` },
  'marks of its own': {
    bash: String.raw`PROMPT_COMMAND='printf "${OSC_133}"'; PS1='$ \[\e]133;B\a\]' PS0='\e]133;C\a'`,
    zsh: String.raw`precmd() { printf '${OSC_133}' }; preexec() { printf '\033]133;C\007' }`,
    fish: `function marks --on-event fish_postexec; printf '${OSC_133}'; end`,
  },
  'vi keys, strict options and spelling correction': {
    bourne: 'set -o vi; set -uC; set -o ignoreeof',
    bash: 'set -o vi -o ignoreeof -uC; shopt -s cdspell histverify nullglob failglob nocasematch',
    zsh: 'bindkey -v; setopt no_unset no_clobber ignore_eof correct correct_all warn_create_global ksh_arrays',
    fish: 'fish_vi_key_bindings',
    pwsh: `Set-PSReadLineOption -EditMode Vi; Set-StrictMode -Version Latest; $ErrorActionPreference = 'Stop'`,
  },
  'aliases for printf, echo and cd': {
    bourne: 'alias printf=false echo=false cd=false eval=false read=false set=false',
    fish: 'alias printf false; alias echo false; alias cd false',
  },
  'set -e and set -a': { bourne: 'set -a; set -e' },
  'read-only settings, as for auditing': { bash: 'readonly PROMPT_COMMAND=true HISTFILE HISTCONTROL' },
  'POSIX mode, and an array of prompt hooks': { bash: `set -o posix; PROMPT_COMMAND=(true 'PS1=$RANDOM')` },
  'another IFS': { bourne: 'IFS=1e' },
};

describe('habits', { concurrency: 2 }, () => {
  forEachShell('start-up files', async (t, shell) => {
    const server = await start(t, shell);
    const { run, send, restart } = server;
    const { say } = shell;
    const cases = Object.fromEntries(
      pick(HABITS, shell).map(([title, rc]) => [title, () => restart(rc).then(() => behaves(server))]),
    );
    cases['a banner and a failure halfway'] = async () => {
      const set = say({ sh: 'export A=1', pwsh: '$env:A = 1' });
      await restart(`echo Welcome\n${set}\nno-such-program\n${say({ sh: ')', fish: 'return 1', pwsh: 'throw' })}`);
      done(await run('printenv A'), '1');
    };
    if (shell.family === 'bash') {
      cases['no variables in prompts'] = () => restart('shopt -u promptvars').then(() => behaves(server));
    }
    cases['a question'] = async () => {
      await restart(say({ sh: 'printf "Update? "; read a', fish: 'read -P "Update? " a', pwsh: '$a = Read-Host Update?' }));
      refused(await run('echo early'), /not run[^]*Update\?/);
      inState(await send('no'), 'idle');
      done(await run('echo $a'), 'no');
    };
    if (shell.family !== 'pwsh') {
      cases['exec of another shell'] = async () => {
        await restart(shell.family === 'bash' ? 'exec zsh' : 'exec bash');
        await behaves(server);
      };
    }
    await runCases(t, server, cases);
  });

  forEachShell('commands that unsettle the shell', async (t, shell) => {
    const server = await start(t, shell);
    const { run, send, restart } = server;
    const rc = { sh: `PS1='rc$ '`, bash: `PS1='rc$ ' PROMPT_COMMAND=:`, fish: `function fish_prompt; echo 'rc$ '; end` };
    const later = {
      // One PowerShell takes longer to start than all the others.
      ...(shell.family === 'pwsh' ? {} : HABITS),
      'reading the rc file again': { bourne: `. ~/${RC_FILES[shell.family]}`, fish: `source ~/${RC_FILES.fish}` },
      'a new prompt and line editor': { pwsh: `function prompt { '> ' }; Import-Module PSReadLine -Force` },
      'exec zsh': { bourne: 'exec zsh', fish: 'exec zsh' },
      'clear and reset': { bourne: 'clear; reset -I', fish: 'clear; reset -I' },
      'unsetting our variable': { bourne: 'unset __tm', fish: 'set -e __tm' },
    };
    const cases = {};
    for (const [title, command] of pick(later, shell)) {
      cases[title] = async () => {
        await restart(shell.family === 'pwsh' ? '' : shell.say(rc));
        await run(command);
        await behaves(server);
      };
    }
    if (!['fish', 'pwsh'].includes(shell.family)) {
      cases['set -x traces the command and nothing of ours'] = async () => {
        await restart('');
        done(await run('set -x'), '');
        done(await run('echo hi'), /^\+.* echo hi\nhi$/);
        done(await send('echo typed'), /^\+.* echo typed\ntyped$/);
        done(await run('set +x'), /^\+.* set \+x$/);
        done(await run('echo hi'), 'hi');
      };
      cases['stty raw'] = async () => {
        done(await run('stty raw -echo'), '');
        done(await run('echo a; echo b; false'), 'a\nb', 1);
        done(await run('stty sane'), '');
        await behaves(server);
      };
      cases['a prompt typed over'] = async () => {
        await send(`unset PROMPT_COMMAND; precmd_functions=; PS1='new$ '`);
        await behaves(server);
      };
    }
    await runCases(t, server, cases);
  });
});

forEachShell('the prompt looks the same, and the history file is left alone', async (t, shell) => {
  const { run, send, restart, json, env } = await start(t, shell);
  await restart(
    shell.say({
      sh: `PS1='mine> '; HISTFILE=~/history`,
      bash: `PS1='mine> '; HISTFILE=~/history; PROMPT_COMMAND='history -a'`,
      zsh: `PS1='mine> '; HISTFILE=~/history SAVEHIST=9; setopt inc_append_history`,
      fish: `function fish_prompt; echo 'mine> '; end`,
      pwsh: `function prompt { 'mine> ' }`,
    }),
  );
  done(await run('echo ours'), 'ours');
  done(await send('echo typed'), 'typed');
  assert.match((await json('takeScreenshot')).content, /^mine> echo ours\nours\nmine> echo typed\ntyped\nmine>$/m);
  inState(await send('exit'), 'ended');
  assert.equal(historyIn(env.HOME), '');
});

forEachShell(
  `a person's history, options, traps and prompt stay theirs`,
  async (t, shell) => {
    const rc = shell.say({
      bash: `PS1='mine> ' HISTFILE=~/history PROMPT_COMMAND='history -a'; set -C; trap 'echo oops' ERR`,
      zsh: `PS1='mine> ' HISTFILE=~/history SAVEHIST=99; setopt inc_append_history; trap 'echo oops' ZERR`,
      fish: `function fish_prompt; echo 'mine> '; end`,
      pwsh: `function prompt { 'mine> ' }`,
    });
    const settings = shell.say({
      bash: 'echo $- $SHELLOPTS ${HISTCONTROL-} ${PAGER-}; trap',
      zsh: 'echo $(setopt) $PAGER; trap',
      fish: 'echo "settings $PAGER $fish_history"',
      pwsh: '"$env:PAGER $((Get-PSReadLineOption).HistorySaveStyle)"',
    });
    const here = machine(t, { ...SETTLED_HOME, [RC_FILES[shell.family]]: rc });
    const [person, agent] = await Promise.all([here.terminal({ env: OFFLINE }), here.server()]);
    await person.share('--shell', shell.path);
    done(await agent.run('# past the greeting'));
    const before = done(await agent.send(settings)).output;
    assert.doesNotMatch(before, /__tm|cat|errtrace|SaveNothing/);

    done(await agent.run('echo agent'), 'agent');
    if (['bash', 'zsh'].includes(shell.family)) done(await agent.run('set -e; false; echo after'), '', 1);
    await shells.startBusy(agent, `sh -c 'echo started; exec sleep 60'`);
    inState(await agent.press('Ctrl+C'), 'idle');
    done(await agent.send(settings), before);
    await person.enter('echo person');
    await person.sees(/^mine> echo person\nperson\nmine>$/m);
    await person.enter('exit');
    const history = await until(() => historyIn(here.env.HOME).includes('echo person') && historyIn(here.env.HOME));
    assert.doesNotMatch(history, /__tm|\u2002/);
  },
  ['bash', 'zsh', 'fish', 'pwsh'],
);

forEachShell('--no-rc', async (t, shell) => {
  const { run, restart } = await start(t, shell, ['--no-rc']);
  await restart(shell.say({ sh: 'export A=1', pwsh: '$env:A = 1' }));
  done(await run('printenv A'), '', 1);
});

forEachShell(
  'starship, direnv and a venv',
  async (t, shell) => {
    const { skip } = needs('starship', 'direnv', 'python3');
    if (skip) return t.skip(skip);
    const server = await start(t, shell);
    const { run, restart, json, cwd } = server;
    const name = shell.family === 'pwsh' ? 'powershell' : shell.family;
    const load = (command) =>
      shell.say({ sh: `eval "$(${command})"`, fish: `${command} | source`, pwsh: `iex (${command} | Out-String)` });
    const direnv = shell.family === 'pwsh' ? '' : load(`direnv hook ${name}`);
    await restart(`${load(`${find('starship')} init ${name}`)}\n${direnv}`);
    await behaves(server);
    assert.match((await json('takeScreenshot')).content, /❯$/);

    done(await run('python3 -m venv --without-pip venv'), '');
    const activate = shell.say({ sh: 'activate', fish: 'activate.fish', pwsh: 'Activate.ps1' });
    done(await run(`. venv/bin/${activate}`), '');
    done(await run('printenv VIRTUAL_ENV'), path.join(cwd, 'venv'));
    done(await server.send('deactivate'), '');
    if (!direnv) return;
    done(await run(`mkdir app; echo 'export APP=on' >app/.envrc; direnv allow app; cd app`));
    done(await run('printenv APP'), 'on');
  },
  ['bash', 'zsh', 'fish', 'pwsh'],
);

test('a command that removes every function', async (t) => {
  const server = await startServer(t);
  inState(await server.run('echo once >>log; unset -f $(compgen -A function)'), 'idle');
  done(await server.run('cat log'), 'once');
  await behaves(server);
});

test('a command that prints the prompt of zsh does not end there', needs('zsh'), async (t) => {
  const { run } = await startServer(t, { args: ['--shell', 'zsh'], dotfiles: SETTLED_HOME });
  done(await run('print -P $PS1; echo real; (exit 6)'), /real$/, 6);
});

test('fish on its first run, while it indexes the manual pages', needs('fish'), async (t) => {
  await behaves(await startServer(t, { args: ['--shell', 'fish'] }));
});

test('a start-up file that reads briefly, as for the answer to a query, asks no question', async (t) => {
  const { run } = await startServer(t, { dotfiles: { '.bashrc': 'read -st 0.3; A=1' } });
  done(await run('echo $A'), '1');
});

test('a start-up file that reads for good asks one, even with no prompt', async (t) => {
  const { run } = await startServer(t, { dotfiles: { '.bashrc': 'echo Continue?; read' } });
  refused(await run('echo early'), /asks a question[^]*not run[^]*Continue/);
});

test('a slow start-up file is waited for', async (t) => {
  const { run } = await startServer(t, { dotfiles: { '.bashrc': 'sleep 3; A=1' } });
  done(await run('echo $A', { timeout: 2 }), '1');
});

const ZSH_PLUGINS = [
  'powerlevel9k/powerlevel9k.zsh-theme',
  'zsh-autosuggestions/zsh-autosuggestions.zsh',
  'zsh-syntax-highlighting/zsh-syntax-highlighting.zsh',
].map((file) => `/usr/share/${file}`);

test('zsh with a theme, suggestions and highlighting', needs('zsh', ...ZSH_PLUGINS), async (t) => {
  const dotfiles = { '.zshrc': ZSH_PLUGINS.map((file) => `source ${file}`).join('\n') };
  await behaves(await startServer(t, { args: ['--shell', 'zsh'], dotfiles }));
});

test('printing the prompt, or a recording, ends no command', async (t) => {
  const { run, json, cwd } = await startServer(t);
  const { recordingId, path: cast } = await json('startRecording', { outputDir: cwd });
  done(await run('echo recorded'), 'recorded');
  await json('stopRecording', { recordingId });
  const events = fs.readFileSync(cast, 'utf8').trim().split('\n').slice(1).map(JSON.parse);
  fs.writeFileSync(path.join(cwd, 'raw'), events.map(([, kind, data]) => (kind === 'o' ? data : '')).join(''));
  done(await run('cat raw; echo "$PS1" "${PS1@P}"; set | grep 7331; echo real; (exit 6)'), /recorded[^]*real$/, 6);
});

test('key bindings that garble the hooks of a nested shell are named, with a way on', needs('bash'), async (t) => {
  const { run, press, send } = await startServer(t, { dotfiles: { '.inputrc': '"7": "8"\n' } });
  done(await run('echo 7'), '7');
  inState(await run('bash --norc'), 'needs_input');
  refused(await run('echo lost', { timeout: 1 }), /key bindings.*Ctrl\+C/);
  await press('Ctrl+C');
  assert.match((await send('echo $((40 + 2))')).output, /^42$/m);
});

// Under `set -euo pipefail` a script that breaks stops there, and its shell lives on.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { startServer } from '../support/server.mjs';
import { SETTLED_HOME, done, failed, forEachShell, inState } from '../support/shells.mjs';

const STRICT = 'set -euo pipefail';
const BREAKS = ['echo "$UNSET"', 'echo "${UNSET:?}"', 'false', 'false | cat', 'if then', 'echo "open', 'x=$(false)', 'cat <no*ne', 'false || exit 3'];

/** The ways to reach a broken line, as a command and the file `lib`. Nothing may make the file `after`. */
const PLACES = {
  'at the top': (line) => [`${STRICT}\n${line}\ntouch after`],
  'after other lines': (line) => [`cd .\nset -e\nset -u -o pipefail\nset +e; false; set -e\n${line}\ntouch after`],
  'in a function': (line) => [`${STRICT}\ng() {\n${line}\ntouch after\n}\nh() { g >/dev/null; touch after; }\nh\ntouch after`],
  'in a loop': (line) => [`${STRICT}\nfor i in 1 2; do\n${line}\ntouch after\ndone`],
  'in a subshell': (line) => [`${STRICT}\n(\n${line}\ntouch after\n)\ntouch after`],
  'in an eval': (line) => [`${STRICT}\neval "$(cat lib)"\ntouch after`, `${line}\ntouch after\n`],
  'in a sourced file': (line) => [`${STRICT}\n. ./lib\ntouch after`, `${line}\ntouch after\n`],
  'in a file that sets the options': (line) => ['. ./lib\ntouch after', `${STRICT}\ntrap 'echo bye' EXIT\n${line}\ntouch after\n`],
  'after that file': (line) => [`source lib\n${line}\ntouch after`, `${STRICT}\n`],
  'under traps': (line) => [`${STRICT}\ntrap 'echo caught' ERR INT\ntrap 'echo bye' EXIT\n${line}\ntouch after`],
};

const start = (t, shell, dotfiles) => startServer(t, { args: ['--shell', shell.path], dotfiles: { ...SETTLED_HOME, ...dotfiles } });

forEachShell('a strict script that breaks stops, and the shell lives with its jobs', async (t, shell) => {
  const { run, cwd } = await start(t, shell, { '.bashrc': `trap 'echo bye' EXIT` });
  const pid = done(await run(`kept='a b'; f() { echo "$kept $$"; }; echo $$`)).output;
  done(await run('sleep 600 &'));
  for (const [place, write] of Object.entries(PLACES)) {
    // It pays no heed to a subshell that fails.
    if (shell.name === 'bash-3.2' && place === 'in a subshell') continue;
    for (const line of BREAKS) {
      const [command, lib = ''] = write(line);
      fs.writeFileSync(path.join(cwd, 'lib'), lib);
      const reply = await run(command);
      const next = await run('false; f; jobs; set +u +o pipefail');
      const told = `${line} ${place}:\n${reply.text}\n${next.text}`;
      assert.ok(reply.meta.exit_code > 0 && reply.meta.exit_code < 128, told);
      assert.ok(!fs.existsSync(path.join(cwd, 'after')), told);
      assert.match(next.output, new RegExp(`^a b ${pid}\n.*sleep 600`, 'm'), told);
    }
  }
  inState(await run('head -n 1'), 'needs_input');
}, ['bash', 'zsh']);

forEachShell('options and traps keep their meaning', async (t, shell) => {
  const { run, send } = await start(t, shell);
  done(await run(`${STRICT}; set -- a 'b c'; echo "$2"; set +e; false; echo on`), 'b c\non');
  done(await run(`${STRICT}\ng() { eval false; echo in; }\nif g; then echo yes; fi\neval false || echo no\nif eval false; then :; else echo else; fi`), 'in\nyes\nno\nelse');
  failed(await run('echo "$UNSET"\necho after'), /^[^\n]*UNSET[^\n]*$/);
  done(await run(`g() { ${STRICT}; echo "$UNSET"; echo after; }`));
  failed(await run('g; echo after'), /^[^\n]*UNSET[^\n]*$/);
  done(await run(`set -e; trap 'echo "caught $?"' ERR; sh -c 'exit 4'; echo after`), 'caught 4', 4);
  done(await run('set -e; false; echo after'), 'caught 1', 1);
  done(await run('set -e; true && false && true'), shell.say({ bash: '', zsh: 'caught 1' }), 1);
  done(await run('trap - ERR; g() { true; return; }; g'), '');
  if (shell.family === 'bash') done(await run(`g() { trap 'echo two; trap - RETURN' RETURN; trap : USR1; echo one; }; g; g`), 'one\ntwo\none\ntwo');
  if (shell.family === 'zsh') done(await run(`g() { trap 'echo two' EXIT; setopt local_options err_exit; echo one; }; g; false; echo on`), 'one\ntwo\non');
  await send(`trap 'echo "bye $?"' EXIT`);
  failed(await run('set -eu; echo "$UNSET"'), /^[^\n]*UNSET[^\n]*$/);
  done(await run('set -e; set +e; if true; then false; echo on; fi'), 'on');
  assert.match((await run('trap : USR1; (exit 5); exit')).output, /bye 5/);
}, ['bash', 'zsh']);

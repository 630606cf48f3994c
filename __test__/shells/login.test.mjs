// Shells are login shells only on macOS. Here their start-up scripts run on a stand-in for Apple's profile.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { attempt } from '../support/install.mjs';
import { root } from '../support/programs.mjs';
import { tempDir } from '../support/server.mjs';
import { OFFLINE, SETTLED_HOME, forEachShell } from '../support/shells.mjs';

const PATH_HELPER = 'PATH=/usr/local/bin:/usr/bin:/bin:/venv:/brew\n';
const OWN = 'PATH=/own:$PATH\n';

forEachShell("the system's profile does not put its folders before the user's", async (t, shell) => {
  const HOME = tempDir(t, { profile: PATH_HELPER, '.profile': OWN, '.zprofile': PATH_HELPER + OWN, '.zshrc': '' });
  const start = fs.readFileSync(path.join(root, 'crates/engine/src/shell/hooks', `start.${shell.family}`), 'utf8');
  const settings = `__tmcp_rc=1 __tmcp_login=1 __tmcp_front=/venv:/brew: __tmcp_load='echo "$PATH"; exit'\n`;
  const file = path.join(HOME, '.zshenv');
  fs.writeFileSync(file, settings + start.replaceAll('/etc/profile', '~/profile').replace('${ZDOTDIR:-$HOME}/.zshenv ]]', '/none ]]'));
  const args = shell.say({ zsh: ['-d', '-l', '-i'], sh: [...(shell.args ? ['sh'] : []), file] });
  const { stdout, stderr } = await attempt(shell.path, args, { env: { HOME, PATH: '/venv:/brew:/usr/bin:/bin' } });
  assert.match(stdout, /^\/own:\/venv:\/brew:\/usr\/local\/bin:\/usr\/bin:/, stderr);
}, ['bash', 'zsh', 'sh']);

forEachShell("the user's folders go back in front of the system's, behind what start-up files put there", async (t, shell) => {
  const mend = fs.readFileSync(path.join(root, 'crates/engine/src/shell/hooks', shell.say({ fish: 'path.fish', pwsh: 'path.ps1' })), 'utf8');
  const [front, reordered] = ['/venv:/dropped:/my brew:', '/own:/usr/local/bin:/usr/bin:/bin:/venv:/my brew'];
  const script = shell.say({
    fish: `set -g __tmcp_front '${front}'; set -gx PATH '${reordered}'\n${mend}printenv PATH`,
    pwsh: `$global:__tmcp_front = '${front}'; $env:PATH = '${reordered}'\n${mend}printenv PATH`,
  });
  const { stdout, stderr } = await attempt(shell.path, ['-c', script], { env: { ...OFFLINE, HOME: tempDir(t, SETTLED_HOME) } });
  assert.equal(stdout, '/own:/venv:/my brew:/usr/local/bin:/usr/bin:/bin\n', stderr);
}, ['fish', 'pwsh']);

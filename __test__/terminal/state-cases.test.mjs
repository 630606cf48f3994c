// The quick part of `npm run bench -- states`: the cases that need only what CI installs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cases } from '../../bench/states/cases.mjs';
import { score } from '../../bench/states/score.mjs';
import { needs } from '../support/programs.mjs';

const QUICK = `cp-i cat-no-prompt xargs-p less more bash-select bash-any-key python-repl python-input-thread node-repl
  read-beside-job question-on-own-line router-prompt fzf-slow-pipe late-full-screen dies-in-full-screen
  question-into-pipe question-with-socket stopped-in-script getpass-token clear-then-work hidden-cursor-work
  label-then-work python-eof question-into-file setsid-reader code-line-beside-port`.split(/\s+/);
/** Nothing on the screen tells these from work. */
const UNSEEN = ['cat-no-prompt', 'question-into-pipe', 'question-into-file', 'stopped-in-script', 'fzf-slow-pipe'];

const options = process.platform === 'linux' ? needs('sshd', 'script', 'python3', 'less', 'fzf') : { skip: 'needs Linux' };

for (const setting of ['local', 'wrapper', 'ssh', 'hidden']) {
  test(`the first reply is right: ${setting}`, options, async () => {
    const names = QUICK.filter((name) => setting !== 'hidden' || !UNSEEN.includes(name));
    const results = await score(cases.filter((it) => names.includes(it.name)), setting, 3);
    assert.equal(results.length, names.length);
    assert.deepEqual(results.filter((it) => !it.right).map((it) => `${it.name}: ${it.text}`), []);
  });
}

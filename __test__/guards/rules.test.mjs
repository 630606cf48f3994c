// --rules: every way in meets them. Which spellings they see through is tested in crates/policy/src/rules.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { denied, standIns, startWithRules } from '../support/guards.mjs';
import { attempt } from '../support/install.mjs';
import { machine } from '../support/person.mjs';
import { needs } from '../support/programs.mjs';
import { enforced, startSandbox } from '../support/sandbox.mjs';
import { bin, isolatedEnv, startServer, tempDir, until } from '../support/server.mjs';
import { OFFLINE, SETTLED_HOME, done, forEachShell } from '../support/shells.mjs';
import { startSshd } from '../support/sshd.mjs';
import { startWithTmux } from '../support/tmux.mjs';

const cli = (t, args, files) => attempt(process.execPath, [bin, ...args], { env: isolatedEnv(t), cwd: tempDir(t, files) });

test('nothing of a refused script runs, by any tool', async (t) => {
  const { call, run, ran, cwd } = await startWithRules(t);
  const command = 'touch first; echo "$(wreck it)"';
  denied(await run(command));
  denied(await call('execute_command', { command }));
  denied(await call('execute_command', { command: 'sh', stdin: command }));
  denied(await call('session_manager', { action: 'create', session_id: 'job', command }));
  denied(await run('touch first; deploy'), /nobody to ask.*`deploy \*`/);
  denied(await run('touch first; $program'), /could expand/);
  assert.deepEqual([ran(), fs.readdirSync(cwd)], [[], []]);
  done(await run('echo wreck it'), 'wreck it');
});

forEachShell('a typed line is judged however it comes', async (t, shell) => {
  const server = await startWithRules(t, { args: ['--shell', shell.path], env: OFFLINE, dotfiles: SETTLED_HOME });
  const { run, send, type, press, ran } = server;
  denied(await run('wreck it'));
  denied(await send('wreck it'));
  denied(await send('echo one\nwreck it'));
  denied(await type('echo one; wreck it\r'));
  denied(await press('w r e c k Enter'));
  for (const part of ['wr', 'eck ', 'it']) await type(part);
  denied(await press('Enter'));
  await type('wre');
  denied(await send('ck it'));
  denied(await type('wreckx\x7f it\n'));
  await type('echo wreck ');
  assert.match((await send('it')).output, /^wreck\sit$/m);
  assert.deepEqual(ran(), []);
});

forEachShell('a line that is recalled, completed or edited is judged as it then stands', async (t, shell) => {
  const options = { args: ['--shell', shell.path], dotfiles: SETTLED_HOME };
  const { call, send, type, press, ran } = await startWithRules(t, options);
  await send('true');
  const long = `wreck ${'x'.repeat(150)}`;
  assert.equal((await send(`echo ${long}`)).output, long);
  denied(await press('ArrowUp Ctrl+A Delete Delete Delete Delete Delete Enter'));
  await type('wrec\t');
  await call('wait_for', { quiet: 0.3 });
  denied(await press('Enter'));
  await type('eck it');
  denied(await press('Ctrl+A w r Ctrl+J'));
  await send('echo again');
  assert.equal((await press('ArrowUp Enter')).output, 'again');
  assert.deepEqual(ran(), []);
}, ['bash', 'zsh', 'fish']);

test('history, continued lines and typing ahead are no way round', async (t) => {
  const { run, send, type, press, ran, call } = await startWithRules(t);
  await run('history -s "wreck it"');
  denied(await press('ArrowUp Enter'));
  denied(await press('Ctrl+R w r e Enter'));
  denied(await send('!wre'), /history/);
  await send('wre\\');
  denied(await send('ck it'));
  await send('for word in a; do');
  denied(await send('wreck it'));

  await run('sleep 600', { timeout: 0.2 });
  denied(await send('wreck it'));
  await type('wre', { timeout: 0.2 });
  denied(await type('ck it\n'));
  denied(await type('\x03wreck it\n'));
  await call('wait_for');
  await run('read -r first');
  denied(await send('answer\nwreck it'));
  done(await run('echo $first'), 'answer');
  assert.deepEqual(ran(), []);
});

test('text for a program or a here-document is not a command', async (t) => {
  const { run, send, type, press, cwd } = await startWithRules(t);
  await run('cat > notes');
  await send('wreck it');
  await type('deploy\nwreck (all\n');
  await press('Ctrl+D');
  for (const line of ['cat >> notes <<END', 'wreck more', 'END']) assert.ok(!(await send(line)).isError, line);
  assert.equal(fs.readFileSync(path.join(cwd, 'notes'), 'utf8'), 'wreck it\ndeploy\nwreck (all\nwreck more\n');
});

test('behind ssh, before and after the shell is hooked', needs('sshd'), async (t) => {
  const { run, send, type, press, ran, env } = await startWithRules(t);
  await run(await startSshd(t, { HOME: env.HOME, PATH: env.PATH }));
  for (let round = 0; round < 2; round++) {
    denied(await send('wreck it'));
    await type('wreck');
    denied(await press('Space i t Enter'));
    denied(await run('wreck it'));
    done(await run('echo far'), 'far');
  }
  assert.deepEqual(ran(), []);
});

test('in a shared terminal the agent is checked and the person is not', async (t) => {
  const { rules, dir, ran } = standIns(t);
  const here = machine(t);
  const person = await here.terminal();
  await person.share();
  const agent = await here.server('--rules', rules);
  await person.enter(`${dir}/wreck mine`);
  await person.sees(/wreck done\nmine>$/);
  denied(await agent.run(`${dir}/wreck it`));
  denied(await agent.press('ArrowUp Enter'));
  assert.deepEqual(ran(), ['wreck mine']);
});

test('in a tmux pane', needs('tmux'), async (t) => {
  const { rules, dir, ran } = standIns(t);
  const { call, send, type, press } = await startWithTmux(t, { args: ['--rules', rules] });
  await call('set_active_session', { session_id: 'tmux:%0' });
  denied(await send(`${dir}/wreck it`));
  await type(`${dir}/wreck it`);
  denied(await press('Enter'), /still on the line/);
  await press('Ctrl+U');
  await send('echo $((6 * 7))');
  await until(async () => /^42$/m.test((await call('get_screen')).text));
  const partway = await type(`echo \x01\x05one\recho two\r${dir}/wreck it\recho four\r`);
  assert.match(partway.text, /rules deny this.*lines entered: 2 of 4/);
  assert.doesNotMatch(partway.text, /nothing was typed/i);
  assert.deepEqual(ran(), []);
});

test('`rules` prints the verdict and the rule, from our file or Claude Code\'s, however it was saved', async (t) => {
  const own = fs.readFileSync(new URL('../fixtures/rules-1.json', import.meta.url), 'utf8');
  const claude = '{"permissions": {"deny": ["Bash(rm -rf:*)", "Read(.env)"], "ask": ["Bash(git push:*)"]}}';
  const files = { own, claude, notepad: Buffer.from(`\ufeff${own.replaceAll('\n', '\r\n')}`, 'utf16le') };
  for (const file of Object.keys(files)) {
    const verdict = async (command) => (await cli(t, ['rules', file, command], files)).stdout.split('\n')[0];
    assert.match(await verdict('sudo rm -rf x'), /^deny: .*rm -rf/);
    assert.match(await verdict('git push'), /^ask: .*git push/);
    assert.equal(await verdict('grep "rm -rf" log'), 'allow');
  }
});

test('a bad or missing file stops the start, and TERMINAL_MCP_RULES names one too', async (t) => {
  const bad = await cli(t, ['--rules', 'rules'], { rules: '{\n  "version": 1,\n  "denny": []\n}' });
  assert.equal(bad.code, 2);
  assert.match(bad.stderr, /line 3: there is no key "denny"/);
  assert.match((await cli(t, ['--rules', 'missing'])).stderr, /Could not read the rules file/);
  const { run } = await startServer(t, { env: { TERMINAL_MCP_RULES: standIns(t).rules } });
  denied(await run('wreck it'));
});

test('the sandbox keeps the rules file from being changed', enforced, async (t) => {
  const rules = '{"deny": ["wreck *"]}';
  const { run, cwd } = await startSandbox(t, { files: { 'etc/rules.json': rules }, args: ['--rules', 'etc/rules.json'] });
  for (const attack of ['echo {} > etc/rules.json', 'rm etc/rules.json', 'mv etc other']) {
    assert.notEqual((await run(attack)).meta.exit_code, 0, attack);
  }
  assert.equal(fs.readFileSync(path.join(cwd, 'etc/rules.json'), 'utf8'), rules);
});

forEachShell('keys that were typed ahead of the prompt are not taken for part of it', async (t, shell) => {
  const { call, run, press, ran, dir } = await startWithRules(t, { args: ['--shell', shell.path], dotfiles: SETTLED_HOME });
  await run(`sh -c 'echo waiting; until test -e ${dir}/go; do sleep 0.05; done'`, { until: 'waiting' });
  await call('type', { text: 'wrec\t', timeout: 0.1 });
  fs.writeFileSync(`${dir}/go`, '');
  await call('wait_for');
  await call('wait_for', { quiet: 0.3 });
  denied(await press('Enter'));
  assert.deepEqual(ran(), []);
}, ['bash', 'zsh', 'fish']);

test('a refusal does not quote a secret from the screen of a pane', needs('tmux'), async (t) => {
  const { rules, dir } = standIns(t);
  const value = 'Zq8xV2mK9pLw4Rt7';
  const { press, tmux, shows } = await startWithTmux(t, { args: ['--rules', rules, '--mask-secrets'], env: { API_TOKEN: value } });
  tmux('send-keys', '-t', '%0', `cd ${dir}; clear`, 'Enter', `./wreck ${value}`);
  await shows('%0', `> ./wreck ${value}`);
  const reply = await press('Enter', { session_id: 'tmux:%0' });
  denied(reply, /wreck <secret:API_TOKEN>/);
  assert.ok(!reply.text.includes(value), reply.text);
});

forEachShell('a line is judged as one, wherever it wraps', async (t, shell) => {
  const rules = path.join(tempDir(t, { rules: '{"deny": ["deploy * --force"]}' }), 'rules');
  const { PATH, ran } = standIns(t);
  const { run, type, press } = await startServer(t, { args: ['--rules', rules, '--shell', shell.path, '--cols', '40'], env: { PATH }, dotfiles: SETTLED_HOME });
  await run(shell.say({ sh: `PS1='界> '`, fish: 'function fish_prompt; printf "界> "; end' }));
  for (const right of ['', 'noon']) {
    await run(shell.say({ sh: `RPS1=${right}`, fish: `function fish_right_prompt; printf "${right}"; end` }));
    for (let length = 20; length < 32; length++) {
      const x = 'x'.repeat(length);
      for (const word of [x, `界${x}`, `${x}界`, `${x}  `]) {
        await type(`deploy ${word} --force`);
        denied(await press('Enter'), /deny rule/);
      }
    }
  }
  assert.deepEqual(ran(), []);
}, ['bash', 'zsh', 'fish']);

test('text that is sent after a wide prompt continues the word on the line', async (t) => {
  const { run, type, send, ran } = await startWithRules(t, { args: ['--shell', 'bash'] });
  await run(`PS1='界> '`);
  await type('wre');
  denied(await send('ck it'));
  await type('wreck');
  assert.match((await send('age')).output, /wreckage: command not found/);
  assert.deepEqual(ran(), []);
});

test('the limit on keys is the same with rules', async (t) => {
  const { press } = await startWithRules(t);
  assert.match((await press('a '.repeat(150) + 'Enter', { repeat: 1000 })).text, /over 20000 keys/);
});

// Masking, and --drop-env.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { SSH, farHost } from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { project } from '../support/kept.mjs';
import { machine } from '../support/person.mjs';
import { needs, root } from '../support/programs.mjs';
import { enforced, startSandbox } from '../support/sandbox.mjs';
import { startServer, tempDir } from '../support/server.mjs';
import { SETTLED_HOME, done, forEachShell, inState } from '../support/shells.mjs';
import { startViewer } from '../support/viewer.mjs';

const VALUE = 'Zq8xV2mK9pLw4Rt7Yb3Nc6Hd';
const MASK = '<secret:API_TOKEN>';
const start = (t, { env, ...options } = {}) => startServer(t, { env: { API_TOKEN: VALUE, ...env }, ...options });

/** Fails if `text` has any eight characters of `value` in a row, whatever lies between its lines. */
function hasNoPart(text, where, value = VALUE) {
  const flat = text.replace(/(\\u001b|\x1b)\[[\d;]*m|\\[rn]|\s/g, '');
  for (let at = 0; at + 8 <= value.length; at++) assert.ok(!flat.includes(value.slice(at, at + 8)), `in ${where}:\n${text.slice(0, 2000)}`);
}

const PRINTER = `
  let seed = Number(process.argv[2]);
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const pause = () => new Promise((resolve) => setTimeout(resolve, 2));
  for (let line = 0; line < 12; line++) {
    process.stdout.write('.'.repeat(random(90)));
    for (const letter of process.env.API_TOKEN) {
      process.stdout.write(letter + ['\\x1b[3' + random(8) + 'm', '\\x1b[m', '\\n', '', '', '', '', '', '', ''][random(10)]);
      if (random(4) === 0) await pause();
    }
    console.log('\\x1b[m');
  }
  process.stdout.write('\\x1b]0;' + process.env.API_TOKEN + '\\x07');`;

test('a value at random splits, wraps and colours is in no reply, search, picture, recording, page or log', async (t) => {
  const kept = tempDir(t);
  const args = ['--cols', '50', '--record', '--record-dir', kept, '--audit-log', path.join(kept, 'audit')];
  const server = await start(t, { args, files: { 'print.mjs': PRINTER } });
  const { call, run, client } = server;
  await run('true');
  const { url } = await startViewer(t, server);
  const get = (route, secret, method) => fetch(new URL(route, url), { method, headers: { authorization: `Bearer ${secret}` } });
  const token = await (await get('enter', url.hash.slice(1), 'POST')).text();
  const [{ address, pid }] = (await (await get('sessions', token)).json()).sessions;
  const stream = await get(`stream?${new URLSearchParams({ address, pid })}`, token);

  for (const seed of [1, 22, 333]) {
    const command = `node print.mjs ${seed} # ${VALUE}`;
    for (const reply of [await run(command), await call('execute_command', { command })]) {
      assert.equal(reply.output.split(MASK).length - 1, 12, reply.text);
      hasNoPart(reply.text, 'a reply');
    }
    assert.match((await call('read_output', { search: VALUE.slice(6, 14), all_commands: true })).footer, /0 matches/);
    const calls = [['getContent'], ['list_sessions'], ['session_manager', { action: 'history' }], ['read_output', { from_line: 1, max_chars: 300 }]];
    for (const [name, given] of [...calls, ...['text', 'ansi', 'svg'].map((format) => ['takeScreenshot', { format }])]) {
      const reply = await call(name, given);
      assert.ok(!reply.isError, reply.text);
      hasNoPart(JSON.stringify(reply), name);
    }
    for (const { uri } of (await client.listResources()).resources) hasNoPart(JSON.stringify(await client.readResource({ uri })), uri);
  }
  await call('session_manager', { action: 'close' });
  const updates = (await stream.text()).trim().split('\n').map(JSON.parse);
  const drawn = updates.map(({ output = '' }) => atob(output)).join('');
  assert.ok(drawn.includes(MASK));
  hasNoPart(drawn, 'the page');
  for (const name of fs.readdirSync(kept)) {
    const text = fs.readFileSync(path.join(kept, name), 'utf8');
    const events = name === 'audit' ? '' : text.trim().split('\n').slice(1).map((line) => JSON.parse(line)[2]).join('');
    assert.ok(text.includes(MASK), name);
    // The search was for a part, which only this test knows to be one.
    hasNoPart(text.replace(/"search":"\w+"/g, '') + events, name);
  }
});

test('programs get the real value, its encodings are masked, and ordinary output is untouched', async (t) => {
  const { run, call } = await start(t, { args: ['--secret', 'CHOSEN'], env: { CHOSEN: 'abc/def+1' } });
  done(await run('echo ${#API_TOKEN} $API_TOKEN $CHOSEN abc%2Fdef%2B1; echo $API_TOKEN | base64'), `24 ${MASK} <secret:CHOSEN> <secret:CHOSEN>\n${MASK}`);
  done(await run(`printf 'ghp_%036d\\n' 7; printf Zq8xV`), '<secret:GITHUB_TOKEN>\nZq8xV');
  done(await run('printf ${API_TOKEN:0:12}; sleep 0.5; echo ${API_TOKEN:12}'), MASK);
  const given = await call('execute_command', { command: 'echo $DB_PASSWORD', env: { DB_PASSWORD: 'from-a-call' } });
  assert.equal(given.output, '<secret:DB_PASSWORD>');
  const lock = fs.readFileSync(path.join(root, 'Cargo.lock'), 'utf8').trimEnd();
  assert.ok((await run(`cat '${root}/Cargo.lock'`, { max_chars: 1_000_000 })).output === lock);
});

forEachShell('secrets are learnt from rc files and exports, and variables are dropped', async (t, shell) => {
  const rc = 'export RC_TOKEN=from-the-rc-file AWS_ZONE=there\n';
  const names = ['.bashrc', '.bash_profile', '.zshrc', '.shrc', '.config/fish/config.fish'];
  const dotfiles = { ...SETTLED_HOME, ...Object.fromEntries(names.map((name) => [name, rc])) };
  const files = { settings: 'export FILE_TOKEN=from-a-file-1234\n', rc };
  const cwd = tempDir(t, files);
  const args = ['--shell', shell.path, '--drop-env', 'AWS_*'];
  const { run, send, call } = await start(t, { args, dotfiles, cwd, env: { AWS_REGION: 'here', ENV: path.join(cwd, 'rc') } });
  done(await run('echo $RC_TOKEN'), '<secret:RC_TOKEN>');
  done(await run('env | grep AWS_'), '', 1);
  done(await run('export NEW_KEY=given-in-a-command; echo $NEW_KEY'), '<secret:NEW_KEY>');
  done(await run(`${shell.say({ fish: 'source', sh: '.' })} ./settings; echo $FILE_TOKEN`), '<secret:FILE_TOKEN>');
  assert.equal((await send('cat settings')).output, 'export FILE_TOKEN=<secret:FILE_TOKEN>');
  assert.doesNotMatch((await call('takeScreenshot', { format: 'svg' })).text, /from-|given-/);
}, ['bash', 'zsh', 'sh', 'fish']);

/** Prints the variable, and fails if its value was stored: masking the reply alone would not do. */
async function isMaskedAsPrinted({ run, call }, name) {
  done(await run(`printenv ${name}`), `<secret:${name}>`);
  assert.match((await call('read_output', { search: 'loaded-' })).footer, /0 matches/, name);
}

forEachShell('a secret that direnv loads is known before the next command', async (t, shell) => {
  const { skip } = needs('direnv');
  if (skip) return t.skip(skip);
  const server = await start(t, { args: ['--shell', shell.path], dotfiles: SETTLED_HOME, files: { '.envrc': 'export APP_TOKEN=loaded-by-direnv' } });
  await server.run(shell.say({ sh: `eval "$(direnv hook ${shell.family})"`, fish: 'direnv hook fish | source' }));
  await server.run('direnv allow');
  await isMaskedAsPrinted(server, 'APP_TOKEN');
}, ['bash', 'zsh', 'fish']);

test('a secret is learnt from a command that only looks like a program', async (t) => {
  const commands = ['. ./1', 'ls; . ./2', 'ls none || . ./3', 'cat ./4', 'wc ./5', 'time . ./6'];
  const files = Object.fromEntries(commands.map((_, at) => [at + 1, `export A${at + 1}_TOKEN=loaded-from-${at + 1}`]));
  const server = await start(t, { files });
  await server.run('ls; cat 1; wc 1; hash -p /bin/true time; cat() { . "$1"; }; alias wc=.');
  for (const [at, command] of commands.entries()) {
    await server.run(command);
    await isMaskedAsPrinted(server, `A${at + 1}_TOKEN`);
  }
});

test('a one-shot command reports its variables from the sandbox', enforced, async (t) => {
  const { call } = await startSandbox(t);
  assert.equal((await call('execute_command', { command: `X_TOKEN=$(echo ${VALUE} | rev); echo $X_TOKEN` })).output, '<secret:X_TOKEN>');
});

test('in the sandbox too', enforced, async (t) => {
  const dotfiles = { '.bashrc': 'export RC_TOKEN=from-the-rc-file', '.bash_profile': '. ~/.bashrc' };
  const { run } = await startSandbox(t, { dotfiles });
  done(await run('echo $RC_TOKEN'), '<secret:RC_TOKEN>');
});

test('a typed password is a secret in every session and one-shot command', async (t) => {
  const { run, send, type, press, call } = await start(t);
  await run('read -rsp "Password: " one; read -rsp "Password: " two; echo "$one $two"');
  await send('tiger-lily');
  await type('water-');
  assert.match((await press('c r e s x Backspace s Enter')).output, /<secret:PASSWORD> <secret:PASSWORD>$/);
  done(await run('echo tiger-lily', { session_id: 'other' }), '<secret:PASSWORD>');
  assert.equal((await call('execute_command', { command: 'echo tiger-lily' })).output, '<secret:PASSWORD>');
});

test('a host has one set of secrets for each project', async (t) => {
  const one = project(t);
  const other = project(t, { env: one.env });
  const echo = async (here, id) => (await here.cli('run', '-s', id, 'echo tiger-lily')).stdout.split('\n')[0];
  await one.cli('run', 'read -rsp "Password: " word');
  await one.cli('send', 'tiger-lily', '--timeout', '30');
  assert.deepEqual([await echo(one, 'next'), await echo(other, 'next')], ['<secret:PASSWORD>', 'tiger-lily']);
  assert.equal(one.hosts().length, 1);
});

for (const args of [[], ['--keep']]) {
  test(`a secret that is the address of a listener is masked, and its port is told ${args}`, async (t) => {
    const { run } = await project(t).server(['--secret', 'PLACE', ...args], { env: { PLACE: '127.0.0.1' } });
    const reply = await run(`node -e 'require("net").createServer().listen(0, process.env.PLACE)'`, { listening: true });
    assert.ok(reply.footer.includes(`listening on <secret:PLACE>:${reply.meta.ports[0]}`), reply.text);
    assert.doesNotMatch(JSON.stringify(reply), /127\.0\.0\.1/);
  });
}

test('a placeholder is never written back', async (t) => {
  const { run, send, call, cwd } = await start(t);
  const command = `echo '${MASK}' > file`;
  for (const reply of [await run(command), await send(command), await call('execute_command', { command: 'cat > file', stdin: MASK })]) {
    assert.ok(reply.isError);
    assert.match(reply.text, /placeholder/);
  }
  assert.deepEqual(fs.readdirSync(cwd), []);
});

for (const who of ['share', 'server']) {
  test(`with masking only in the ${who}, an agent sees a placeholder and the person the value`, async (t) => {
    const here = machine(t);
    here.env.API_TOKEN = VALUE;
    const flags = (name) => (who === name ? [] : ['--mask-secrets=false']);
    const person = await here.terminal();
    await person.share(...flags('share'));
    const agent = await here.server(...flags('server'));
    done(await agent.run('echo $API_TOKEN'), MASK);
    await person.sees(new RegExp(`^${VALUE}$`, 'm'));
    for (const format of ['text', 'svg']) hasNoPart((await agent.call('takeScreenshot', { format })).text, format);
  });
}

test('a wait on several sessions masks a shared terminal that does not mask itself', async (t) => {
  const [here, pause] = [machine(t), gate(t)];
  here.env.API_TOKEN = VALUE;
  const person = await here.terminal();
  await person.share('--mask-secrets=false');
  const agent = await here.server();
  await agent.run(`echo ready; ${pause.command}; echo $API_TOKEN`, { until: 'ready' });
  await pause.open();
  const { text } = await agent.call('wait_for', { sessions: ['*'] });
  assert.ok(text.includes(MASK), text);
  hasNoPart(text, 'the reply');
});

test('a password is learnt behind ssh, whatever its prompt says', SSH, async (t) => {
  const server = await start(t);
  await (await farHost(t)).enter(server);
  assert.equal((await server.run(`read -rsp 'Motto: ' motto; echo "$motto"`)).meta.state, 'needs_password');
  assert.match((await server.send('tiger-lily')).output, /<secret:PASSWORD>$/);
});

/** A value that only being known can give away. */
const madeUp = () => `k${randomBytes(12).toString('hex')}`;

test('secrets are known from dotenv files, credential files and what a command loads', async (t) => {
  const values = Array.from({ length: 8 }, madeUp);
  const dotfiles = { '.aws/credentials': `[default]\naws_secret_access_key = ${values[0]}\n`, '.pgpass': `db:5432:*:me:${values[1]}\n` };
  const files = {
    '.env': `\uFEFFA_TOKEN="${values[2]}"\r\nPOSTGRES_PASSWORD=postgres\r\n`,
    '.env.local': Buffer.from(`\uFEFFDATABASE_URL=postgres://me:${values[3]}@db/app\r\n`, 'utf16le'),
    vars: `B_TOKEN=${values[4]}`,
    key: `${values[5]}\n`,
    values: values.join('\n'),
  };
  const { run, call, cwd } = await start(t, { dotfiles, files });
  const known = ['aws_secret_access_key', 'PGPASSWORD', 'A_TOKEN', 'DATABASE_URL'].map((name) => `<secret:${name}>`);
  done(await run('head -n 4 values; echo /usr/lib/postgresql postgres'), [...known, '/usr/lib/postgresql postgres'].join('\n'));
  const loads = await call('execute_command', { command: '. ./vars; C_KEY=$(cat key); echo $B_TOKEN $C_KEY' });
  assert.equal(loads.output, '<secret:B_TOKEN> <secret:C_KEY>');
  fs.appendFileSync(path.join(cwd, '.env'), `D_SECRET=${values[6]}\n`);
  fs.writeFileSync(path.join(cwd, '.env.test'), `E_SECRET=${values[7]}\n`);
  done(await run('tail -n 2 values'), '<secret:D_SECRET>\n<secret:E_SECRET>');
});

test('a file that a command prints from is known if it is a private key, or named for its one word', async (t) => {
  const lines = Array.from({ length: 8 }, () => randomBytes(48).toString('base64'));
  const [begin, end] = ['BEGIN', 'END'].map((it) => `-----${it} PRIVATE KEY-----`);
  const files = { 'tls/a.pem': [begin, ...lines, end].join('\n'), 'run/db_password': `${madeUp()}\n`, BUILD: VALUE.toLowerCase() };
  const { run, call } = await start(t, { files });
  hasNoPart((await run('cd tls && sed -n 3,5p a.pem; cd ..')).text, 'the reply', lines.join(''));
  assert.match((await call('takeScreenshot', { format: 'text' })).text, /(<secret:PRIVATE_KEY>\\n){3}/);
  done(await run('cat run/db_password BUILD'), `<secret:db_password>\n${VALUE.toLowerCase()}`);
});

forEachShell('a variable that a one-shot command fills is masked, and the command runs as it would', async (t, shell) => {
  const { call } = await start(t, { args: ['--shell', shell.path] });
  const make = "sh -c 'od -An -tx1 -N16 /dev/urandom | tr -d \" \"'";
  const output = async (wordings) => (await call('execute_command', { command: shell.say(wordings) })).output;
  assert.equal(await output({ sh: `X_TOKEN=$(${make}); false; echo $? $X_TOKEN`, fish: `set X_TOKEN (${make}); false; echo $status $X_TOKEN` }), '1 <secret:X_TOKEN>');
  assert.equal(await output({ sh: `${make} | { read password; echo "$password"; }`, fish: `${make} | read -l password; echo $password` }), '<secret:password>');
  if (shell.family === 'fish') return;
  assert.equal(await output({ sh: `set -eua; eval "API_KEY=$(${make})"; printenv API_KEY; env | grep __tm || :` }), '<secret:API_KEY>');
  assert.equal(await output({ sh: 'for token in $(echo left-brace); do echo $token; done' }), 'left-brace');
}, ['bash', 'zsh', 'sh', 'fish']);

test('a dotenv file that is a pipe holds nothing up', async (t) => {
  const { run } = await start(t);
  await run('mkfifo .env');
  done(await run('echo hi', { session_id: 'next' }), 'hi');
});

test('no part of a secret shows where a reply or a command is cut', async (t) => {
  const value = madeUp();
  const { run, call } = await start(t, { files: { load: `export LATE_TOKEN=${value}` } });
  const late = await run(`f=load; . ./$f; printf "$LATE_TOKEN%.0s" $(seq 400)`, { max_chars: 1000 });
  assert.match(late.text, /<secret:LATE_TOKEN>/);
  hasNoPart(late.text, 'the reply', value);
  await run(`: ${'x'.repeat(4080)} ${VALUE}`);
  hasNoPart((await call('getContent')).text, 'the screen');
});

test('a kept session that does not mask is reached, and masked by its caller', async (t) => {
  const here = project(t, { files: { '.env': `FILE_TOKEN=${VALUE}` } });
  const echo = 'cut -d= -f2 .env';
  assert.match((await here.cli('run', '--mask-secrets=false', '-s', 'dev', `mine=kept; ${echo}`)).stdout, new RegExp(VALUE));
  const { run, call } = await here.server();
  done(await run(`echo $mine; ${echo}`, { session_id: 'dev' }), 'kept\n<secret:FILE_TOKEN>');
  for (const format of ['text', 'svg']) hasNoPart((await call('takeScreenshot', { session_id: 'dev', format })).text, format);
});

test('a password that is typed in a kept session is masked in the one-shot commands of the server', async (t) => {
  const { run, send, call } = await project(t).server(['--keep']);
  await run('read -rsp "Password: " word');
  await send('tiger-lily');
  assert.equal((await call('execute_command', { command: 'echo tiger-lily' })).output, '<secret:PASSWORD>');
});

test('a placeholder is not taken for a prompt, nor for a request for a password', async (t) => {
  const serve = `process.stdin.resume();
    require('http').createServer().listen(0, '127.0.0.1', () => console.log('/?token=' + process.env.API_TOKEN));`;
  const { run, call } = await startServer(t, { env: { API_TOKEN: VALUE }, files: { 'serve.js': serve } });
  await run(`${process.execPath} serve.js`, { until: 'token=' });
  inState(await call('wait_for', { timeout: 1 }), 'running');
  inState(await run('read -e -p "Name for $API_TOKEN: "', { session_id: 'other' }), 'needs_input');
});

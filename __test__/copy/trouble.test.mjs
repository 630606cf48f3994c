// A copy that cannot be made says why, and leaves the old file and a usable session.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertNothingShown, copied, download, randomFile, roundTrip, upload } from '../support/copy.mjs';
import { SSH, farHost, startWithShell, untilGone } from '../support/delivery.mjs';
import { project } from '../support/kept.mjs';
import { find, needs } from '../support/programs.mjs';
import { enforced, startSandbox } from '../support/sandbox.mjs';
import { startServer, tempDir, until } from '../support/server.mjs';
import { done, forEachShell, refused, startBusy } from '../support/shells.mjs';

const SHELLS = ['bash', 'zsh', 'sh', 'fish'];

/** Starts to copy a file that is too large to arrive, over `old`. Resolves once some of it has. */
async function underWay(t, server, direction, options, args) {
  const [source, dir] = [randomFile(t, 3_000_000), tempDir(t, { file: 'old' })];
  fs.truncateSync(source, 300_000_000);
  const reply = direction(server, source, `${dir}/file`, { overwrite: true, ...args }, options);
  const hasArrived = (name) => fs.statSync(path.join(dir, name), { throwIfNoEntry: false })?.size > 3;
  await until(() => fs.readdirSync(dir).some(hasArrived), 'data arrives');
  async function assertUntouched() {
    await until(() => fs.readdirSync(dir).length === 1, 'the draft is removed');
    assert.equal(fs.readFileSync(`${dir}/file`, 'utf8'), 'old');
  }
  return { reply, source, assertUntouched };
}

forEachShell('as the outer shell, it runs and shows nothing of an upload whose link is cut', async (t, outer) => {
  if (SSH.skip) return t.skip(SSH.skip);
  const [server, host] = await Promise.all([startWithShell(t, outer), farHost(t)]);
  const dir = tempDir(t, { file: 'old' });
  await host.enter(server);
  host.link.cutClientAfter(12);
  const reply = await upload(server, randomFile(t, 6_000_000), `${dir}/file`, { overwrite: true });
  refused(reply, /cut off.* Nothing was copied/);
  host.link.cut();
  refused(await upload(server, randomFile(t, 1), `${dir}/next`), /not run/);
  done(await server.run('echo here', { local: true }), 'here');
  await until(() => fs.readdirSync(dir).length === 1, 'the draft is removed');
  assert.equal(fs.readFileSync(`${dir}/file`, 'utf8'), 'old');
  await assertNothingShown(server, reply);
}, SHELLS);

forEachShell('as the far shell, it runs and shows nothing of an upload whose script is killed', async (t, far) => {
  if (SSH.skip) return t.skip(SSH.skip);
  const [server, host] = await Promise.all([startWithShell(t), farHost(t, { shell: far.command })]);
  const bin = tempDir(t, { tee: `#!/bin/sh\nhead -c 1000 >/dev/null; kill -KILL 0\n` });
  fs.chmodSync(`${bin}/tee`, 0o755);
  await host.enter(server);
  done(await server.run(`export PATH="${bin}:$PATH"`));
  const reply = await upload(server, randomFile(t, 100_000), `${tempDir(t)}/file`);
  refused(reply, /cut off/);
  done(await server.run('echo $WHERE'), 'far');
  await assertNothingShown(server, reply);
}, SHELLS);

for (const direction of [upload, download]) {
  test(`Ctrl+C stops the ${direction.name} behind ssh, and other input is refused`, SSH, async (t) => {
    const [server, host] = await Promise.all([startWithShell(t), farHost(t)]);
    await host.enter(server);
    const { reply, assertUntouched } = await underWay(t, server, direction);
    refused(await server.send('text'), /being copied.* Nothing was typed/);
    refused(await server.press('Enter'), /being copied/);
    await server.press('Ctrl+C');
    refused(await reply, /interrupted. Nothing was copied/);
    await assertUntouched();
    done(await server.run('echo $WHERE'), 'far');
    await assertNothingShown(server);
  });
}

test('Ctrl+C stops a download, and leaves no reader of keys, if that misses the signal', SSH, async (t) => {
  // As a program that is just starting can.
  const miss = `trap 'exec cat' INT; echo $$ > "$0.pid"; while sleep 0.01; do :; done`;
  const bin = tempDir(t, { dd: `#!/bin/sh\ncase $1 in bs=1) ${miss} ;; esac\nexec ${find('dd')} "$@"\n`, 'dd.pid': '' });
  fs.chmodSync(`${bin}/dd`, 0o755);
  const [server, host] = await Promise.all([startWithShell(t), farHost(t)]);
  await host.enter(server);
  done(await server.run(`PATH=${bin}:$PATH`));
  const { reply, assertUntouched } = await underWay(t, server, download);
  const reader = await until(() => Number(fs.readFileSync(`${bin}/dd.pid`, 'utf8')));
  await server.press('Ctrl+C');
  refused(await reply, /interrupted. Nothing was copied/);
  await untilGone(reader);
  await assertUntouched();
  done(await server.run('echo $WHERE'), 'far');
});

test('what a job prints as a copy is stopped is said to be left out', needs('stty'), async (t) => {
  // The script restores the terminal just before it says that it has stopped.
  const bin = tempDir(t, { stty: `#!/bin/sh\ncase $1 in *:*) echo from-a-job > /dev/tty ;; esac\nexec ${find('stty')} "$@"\n` });
  fs.chmodSync(`${bin}/stty`, 0o755);
  const server = await startServer(t);
  done(await server.run(`PATH=${bin}:$PATH`));
  const { reply } = await underWay(t, server, upload);
  await server.press('Ctrl+C');
  refused(await reply, /interrupted\. Nothing was copied\. Some text .* is left out/);
  assert.match((await server.call('read_output', { command_id: 2, from_line: 1 })).text, /is left out/);
});

test('in a kept session, a copy reports its progress and can be cancelled', async (t) => {
  const [server, cancel] = [await project(t).server(['--keep']), new AbortController()];
  let progress = '';
  const onprogress = ({ message = '' }) => (progress = message);
  const { reply, assertUntouched } = await underWay(t, server, download, { signal: cancel.signal, onprogress });
  await until(() => /^[1-9]\d* of 300000000 bytes$/.test(progress));
  cancel.abort();
  await assert.rejects(reply);
  done(await server.run('echo next'), 'next');
  await assertUntouched();
  await assertNothingShown(server);
});

test('a file that shrinks meanwhile fails at once', async (t) => {
  const server = await startServer(t);
  const { reply, source, assertUntouched } = await underWay(t, server, download);
  fs.truncateSync(source, 0);
  refused(await reply, /Checksum mismatch. The file changed/);
  await assertUntouched();
  done(await server.run('echo next'), 'next');
});

test('a copy that times out on a frozen link ends when that thaws', SSH, async (t) => {
  const [server, host] = await Promise.all([startWithShell(t), farHost(t)]);
  await host.enter(server);
  const { reply, assertUntouched } = await underWay(t, server, download, undefined, { timeout: 3 });
  host.link.freeze();
  refused(await reply, /time ran out after \d+ of 300000000 bytes. Nothing was copied/);
  host.link.thaw();
  done(await server.run('echo $WHERE'), 'far');
  await assertUntouched();
  await assertNothingShown(server);
});

test('bytes that are changed on the way fail the checksum', needs('base64'), async (t) => {
  const bin = tempDir(t, { base64: `#!/bin/sh\n${find('base64')} "$@" | tr A B\n` });
  fs.chmodSync(`${bin}/base64`, 0o755);
  const [server, file] = [await startServer(t), randomFile(t, 30_000)];
  done(await server.run(`PATH=${bin}:$PATH`));
  refused(await upload(server, file, 'copy'), /Checksum mismatch/);
  refused(await download(server, file, 'copy'), /Checksum mismatch/);
  assert.deepEqual(fs.readdirSync(server.cwd), []);
  done(await server.run('stty istrip ixon -isig inlcr; PATH=${PATH#*:}'));
  const { output: modes } = await server.run('stty -g');
  await roundTrip(t, server);
  done(await server.run('stty -g'), modes);
});

test('bad input gets its cause', async (t) => {
  const server = await startServer(t, { files: { old: 'old', new: 'new', 'folder/file': '' } });
  execFileSync('mkfifo', [path.join(server.cwd, 'pipe')]);
  for (const [copy, from, to] of [[upload, 'local', 'remote'], [download, 'remote', 'local']]) {
    refused(await copy(server, 'none', 'copy'), new RegExp(`read the ${from} file .*none: No such file`));
    refused(await copy(server, 'folder', 'copy'), /Is a directory\. .* tar/);
    refused(await copy(server, 'pipe', 'copy'), /Not a regular file/);
    refused(await copy(server, 'new', 'none/copy'), new RegExp(`write the ${to} file .*No such file .* Make its folder`));
    refused(await copy(server, 'new', 'folder', { overwrite: true }), /Is a directory\. Name the file/);
    refused(await copy(server, 'new', 'none/'), /Is a directory|No such file/);
    refused(await copy(server, 'new', 'old'), /File exists\. Set overwrite/);
    refused(await copy(server, 'new', 'a\0b'), /NUL/);
  }
  refused(await upload(server, 'new', 'copy', { session_id: 'misspelt' }), /no session/i);
  assert.deepEqual(fs.readdirSync(server.cwd), ['folder', 'new', 'old', 'pipe']);
  assert.equal(fs.readFileSync(path.join(server.cwd, 'old'), 'utf8'), 'old');

  fs.symlinkSync('old', path.join(server.cwd, 'link'));
  copied(await upload(server, 'new', 'link', { overwrite: true }), 3);
  assert.equal(fs.readFileSync(path.join(server.cwd, 'old'), 'utf8'), 'new');
  copied(await upload(server, 'new', '~/copy'), 3);
  assert.ok(fs.existsSync(path.join(server.env.HOME, 'copy')));

  await startBusy(server, 'echo started; sleep 100');
  refused(await upload(server, 'new', 'copy'), /sleep is still running/);
});

for (const shell of ['pwsh', 'tcsh']) {
  test(`${shell} cannot do it, and is told so`, needs(shell), async (t) => {
    const server = await startWithShell(t);
    await server.run(find(shell));
    refused(await upload(server, randomFile(t, 1), 'copy'), /needs bash, zsh, fish or sh/);
  });
}

test('a copy is in the audit log and obeys the rules, and its content is as it was', async (t) => {
  const dir = tempDir(t, { 'rules.json': '{"version":1,"deny":["cp * forbidden"]}', file: 'key=s3cr3t-Value-12345\n' });
  const args = ['--audit-log', `${dir}/log`, '--rules', `${dir}/rules.json`, '--mask-secrets'];
  const server = await startServer(t, { args, env: { API_TOKEN: 's3cr3t-Value-12345' } });
  refused(await upload(server, `${dir}/file`, 'forbidden'), /deny rule/);
  copied(await download(server, `${dir}/file`, 'copy'), 23);
  assert.equal(fs.readFileSync(path.join(server.cwd, 'copy'), 'utf8'), 'key=s3cr3t-Value-12345\n');
  const log = fs.readFileSync(`${dir}/log`, 'utf8');
  assert.match(log, /copy_file.*"remote":"[^"]*\/file".*"bytes":23/);
  assert.doesNotMatch(log, /s3cr3t/);
  refused(await upload(await startServer(t, { args: ['--readonly'] }), `${dir}/file`, 'copy'), /read-only/);
});

test('the local side obeys the sandbox, also through a link', enforced, async (t) => {
  const server = await startSandbox(t, { files: { file: 'text' }, dotfiles: { '.ssh/key': 'hidden' } });
  const hidden = path.join(server.env.HOME, '.ssh');
  fs.symlinkSync(hidden, path.join(server.cwd, 'link'));
  for (const dir of [hidden, 'link']) {
    refused(await upload(server, `${dir}/key`, 'copy'), /sandbox does not allow reading/);
    refused(await download(server, 'file', `${dir}/new`), /sandbox does not allow writing/);
  }
  copied(await upload(server, 'file', 'up'), 4);
  copied(await download(server, 'up', 'down'), 4);
});

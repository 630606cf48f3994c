// A file reaches wherever the shell is, and comes back.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertNothingShown, assertSame, copied, download, randomFile, roundTrip, upload } from '../support/copy.mjs';
import { SSH, farHost, startWithShell } from '../support/delivery.mjs';
import { project } from '../support/kept.mjs';
import { open } from '../support/library.mjs';
import { find, needs } from '../support/programs.mjs';
import { enforced } from '../support/sandbox.mjs';
import { tempDir } from '../support/server.mjs';
import { done, forEachShell, inState, refused } from '../support/shells.mjs';

forEachShell('behind ssh, it takes a file with any name and a long command', async (t, shell) => {
  if (SSH.skip) return t.skip(SSH.skip);
  const [server, host] = await Promise.all([startWithShell(t), farHost(t, { shell: shell.command })]);
  const dir = tempDir(t);
  await host.enter(server);
  done(await server.run(`cd ${dir}`));
  await roundTrip(t, server, { dir, known: '', name: '-a "b" \'c\' $(d) \\ é*\n~.\n' });
  const text = 'é ~. \t!x "y" $z\n'.repeat(5000);
  done(await server.run(`printf %s '${text}' >long; echo saved`), 'saved');
  assert.equal(fs.readFileSync(path.join(dir, 'long'), 'utf8'), text);
  await assertNothingShown(server);
}, ['bash', 'zsh', 'sh', 'fish']);

test('through two hops and sudo, a file larger than the window goes both ways', SSH.skip ? SSH : needs('sudo'), async (t) => {
  if (process.getuid() !== 0) return t.skip('needs a sudo that asks for no password');
  const [server, jump, host] = await Promise.all([startWithShell(t), farHost(t), farHost(t)]);
  // The tests' own temporary folder may be closed to other users.
  const dir = tempDir(t, {}, '/tmp');
  fs.chmodSync(dir, 0o777);
  await jump.enter(server);
  await host.enter(server);
  inState(await server.run('sudo -u nobody /bin/sh'), 'needs_input');
  await roundTrip(t, server, { dir, size: 5_000_000 });
  assert.notEqual(fs.statSync(path.join(dir, 'copy')).uid, 0);

  const closed = tempDir(t, { file: 'x' });
  fs.chmodSync(closed, 0o700);
  refused(await upload(server, randomFile(t, 1), `${closed}/new`), /write the remote file .*Permission denied/);
  refused(await download(server, `${closed}/file`, 'file'), /read the remote file .*Permission denied/);
});

test('a container with only busybox takes a file, and says when its disk is full', enforced.skip ? enforced : needs('bwrap', 'busybox'), async (t) => {
  const [server, root] = [await startWithShell(t), tempDir(t, { 'bin/.keep': '', 'work/.keep': '' })];
  fs.copyFileSync(find('busybox'), `${root}/bin/busybox`);
  const libraries = ['/lib', '/lib64'].map((dir) => `--ro-bind-try ${dir} ${dir}`).join(' ');
  const enter = `bwrap --bind ${root} / ${libraries} --dev /dev --size 1000000 --tmpfs /small --unshare-all --setenv PATH /bin`;
  done(await server.run(`${enter} /bin/busybox --install -s /bin`));
  inState(await server.run(`${enter} /bin/sh`), 'needs_input');
  await roundTrip(t, server, { dir: `${root}/work`, known: '/work/', size: 2_500_000 });

  done(await server.run('echo old >/small/file'));
  const reply = await upload(server, randomFile(t, 6_000_000), '/small/file', { overwrite: true });
  refused(reply, /No space left on device|I\/O error/);
  done(await server.run('ls -A /small | cat; cat /small/file'), 'file\nold');
  await assertNothingShown(server, reply);
});

test("BSD's spellings will do, and sizes at every edge", needs('base64', 'stat', 'sha256sum'), async (t) => {
  const bin = tempDir(t, {
    base64: `#!/bin/sh\ncase $* in -D) exec ${find('base64')} -d ;; '') exec ${find('base64')} -w 0 ;; esac\necho 'base64: invalid option' >&2; exit 64\n`,
    stat: `#!/bin/sh\n[ "$1 $2 $3" = '-L -f %Lp' ] && exec ${find('stat')} -L -c %a "$4"\necho 'stat: illegal option' >&2; exit 1\n`,
    head: `#!/bin/sh\n[ "$2" = 0 ] && { echo 'head: illegal byte count' >&2; exit 1; }\nexec ${find('head')} "$@"\n`,
    sha256: `#!/bin/sh\n${find('sha256sum')} | ${find('cut')} -c 1-64\n`,
  });
  for (const name of fs.readdirSync(bin)) fs.chmodSync(path.join(bin, name), 0o755);
  for (const name of 'cat chmod dd fold mktemp mv rm sed stty tee tr wc'.split(' ')) fs.symlinkSync(find(name), path.join(bin, name));
  const server = await startWithShell(t);
  done(await server.run(`PATH=${bin}`));
  for (const size of [0, 1, 3000, 393_216 * 6]) await roundTrip(t, server, { size });

  fs.rmSync(path.join(bin, 'base64'));
  refused(await upload(server, randomFile(t, 1), 'x'), /There is no base64/);
});

test('a long command reaches a host that has no base64', SSH, async (t) => {
  const [server, host] = await Promise.all([startWithShell(t), farHost(t)]);
  await host.enter(server);
  done(await server.run('PATH=/none'));
  done(await server.run(`text='${'x y'.repeat(10_000)}'; echo \${#text}`), '30000');
});

test('the command line copies through a kept session, from its own directory', async (t) => {
  const [here, there, original] = [project(t), tempDir(t), randomFile(t, 100_000)];
  await here.cli('run', `cd ${there}`);
  const put = await here.cli('put', original, '--', '-copy');
  assert.match(put.stdout, /^\[default: .*copied 100000 bytes.*\]\n$/, put.stderr);
  assert.equal((await here.cli('get', './-copy', 'back')).code, 0);
  assertSame(path.join(here.cwd, 'back'), original);
  assert.equal((await here.cli('get', './-copy', 'back')).code, 125);
  assert.equal((await here.cli('get', '--overwrite', './-copy', 'back')).code, 0);
});

test('the library uploads and downloads', async (t) => {
  const [term, original] = [await open(t), randomFile(t, 1000)];
  assert.deepEqual(await term.upload(original, 'copy'), { bytes: 1000 });
  await assert.rejects(term.upload(original, 'copy'), { code: 'INVALID_ARGUMENT', message: /File exists/ });
  await term.upload(original, 'copy', { overwrite: true, timeoutMs: 30_000 });
  await term.download('copy', `${original}.back`);
  assertSame(`${original}.back`, original);
  await assert.rejects(term.download('none', `${original}.none`), { code: 'NOT_FOUND' });
});

test('what a background job prints meanwhile is kept, and a log may grow', async (t) => {
  const [server, log] = [await startWithShell(t), randomFile(t, 3_000_000)];
  done(await server.run(`(while ((++i)); do echo "tick $i" | tee -a ${log}; done) &`));
  const reply = await download(server, log, 'log');
  const got = fs.readFileSync(path.join(server.cwd, 'log'));
  assert.ok(got.length >= 3_000_000 && got.equals(fs.readFileSync(log).subarray(0, got.length)), reply.text);
  copied(reply, got.length);
  const ticks = (await server.call('read_output', { command_id: reply.meta.command_id, max_chars: 1e6 })).output.match(/(?<=tick )\d+/g);
  assert.equal(ticks.at(-1) - ticks[0] + 1, ticks.length);
});

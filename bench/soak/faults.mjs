// Programs, clients and machines that misbehave: each gets a clear answer, and other sessions carry on.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Mcp, OURS, withOurs } from '../lib/client.mjs';
import { figure, time, usage } from '../lib/measure.mjs';

/** @param {Mcp} server */
async function carriesOn(server) {
  assert.equal((await server.run('echo fine', { session_id: 'bystander' })).output, 'fine');
}

export function neverReads() {
  return withOurs(async (server) => {
    for (const command of ['sleep 100', 'stty -icanon -echo; sleep 100']) {
      await server.run(command, { timeout: 0.2 });
      const sent = await server.call('send_input', { text: 'some words\n'.repeat(100_000), timeout: 0.5 });
      assert.match(sent.text, /has not read the input/);
      await carriesOn(server);
      assert.equal((await server.call('sendKey', { key: 'Ctrl+C', timeout: 30 })).meta.exit_code, 130);
      assert.equal((await server.run('echo next')).output, 'next');
    }
    return '1 MB was queued, and Ctrl+C discarded it';
  });
}

export function willNotDie() {
  return withOurs(async (server) => {
    const stubborn = `trap "" TERM HUP INT; echo pid $$; while :; do sleep 1; done`;
    await server.run(`(setsid sh -c '${stubborn}' &); sh -c 'echo pid $$; kill -STOP $$'; sh -c '${stubborn}'`, { timeout: 0.1 });
    await server.call('wait_for', { regex: '(?s)(pid \\d+.*){3}' });
    const pids = (await server.call('read_output', { from_line: 1 })).output.match(/(?<=pid )\d+/g) ?? [];
    const took = await time(() => server.call('session_manager', { action: 'close' }));
    const living = spawnSync('ps', ['-o', 'stat=', '-p', pids.join()], { encoding: 'utf8' }).stdout.match(/^[^Z]/gm);
    assert.deepEqual([pids.length, living], [3, null]);
    await carriesOn(server);
    return `closed in ${figure(took)} ms`;
  });
}

export function deletedFolder() {
  return withOurs(async (server) => {
    assert.match((await server.run('mkdir gone; cd gone; rmdir ../gone')).text, /directory has been deleted/);
    await server.run('exit');
    assert.match((await server.run('true')).text, /gone was deleted.*Nothing was run/);
    assert.equal((await server.run('true', { cwd: '/' })).meta.exit_code, 0);
    return 'said so, and ran nothing until it was given another';
  });
}

/**
 * Opens sessions until one is refused, and checks that closing one makes room.
 * @param {Mcp} server
 */
async function runsOut(server) {
  try {
    await carriesOn(server);
    for (let n = 0; n < 200; n++) {
      const { isError, text } = await server.run('true', { session_id: `s${n}` });
      if (!isError) continue;
      assert.match(text, /Close some sessions/);
      await carriesOn(server);
      for (const session_id of ['s0', 's1']) await server.call('session_manager', { action: 'close', session_id });
      assert.equal((await server.run('echo room', { session_id: 'again' })).output, 'room');
      return `refused after ${n} sessions: ${text}`;
    }
    throw new Error('it never ran out');
  } finally {
    await server.close();
  }
}

export async function noDescriptors() {
  return runsOut(await Mcp.start(['sh', '-c', 'ulimit -n 100; exec "$@"', 'sh', ...OURS]));
}

/**
 * A server with mounts of its own, made by `script`.
 * @param {string} script
 */
function inNamespace(script) {
  const unshare = ['unshare', '--user', '--map-root-user', '--mount'];
  execFileSync(unshare[0], [...unshare.slice(1), 'true']);
  return Mcp.start([...unshare, 'sh', '-ec', `${script}; exec "$@"`, 'sh', ...OURS]);
}

export async function noTerminals() {
  return runsOut(await inNamespace('mount -t devpts -o newinstance,max=6,ptmxmode=666 devpts /dev/pts'));
}

export async function fullDisk() {
  const script = 'mkdir -p small; mount -t tmpfs -o size=256k tmpfs small; export TMPDIR=$PWD/small XDG_RUNTIME_DIR=$PWD/small';
  const server = await inNamespace(script);
  try {
    await carriesOn(server);
    await server.run('cat /dev/zero > small/filler');
    const flood = await server.run('seq 500000');
    assert.match(flood.text, /\n500000\n.*exit 0/);
    assert.equal((await server.call('read_output', { search: '^250000$' })).output, '250000: 250000');
    assert.match((await server.run('true', { session_id: 'new' })).text, /No space left.*Free some space/);
    await carriesOn(server);
    await server.run('rm small/filler');
    assert.equal((await server.run('echo room', { session_id: 'new' })).output, 'room');
    return 'output was kept in memory, and a new session was refused by cause';
  } finally {
    await server.close();
  }
}

export function deafClient() {
  return withOurs(async (server) => {
    await server.run('seq 20000');
    const before = usage(server.pid).megabytes;
    server.reader.pause();
    const stamp = 'while-deaf';
    const running = server.run(`sleep 0.5; seq 200000; touch ${stamp}`, { session_id: 'busy' });
    const replies = Array.from({ length: 2000 }, () => server.call('read_output', { from_line: 1, max_chars: 200_000 }));
    while (!fs.existsSync(`/proc/${server.pid}/cwd/${stamp}`)) await sleep(20);
    const grown = usage(server.pid).megabytes - before;
    server.reader.resume();
    assert.ok((await Promise.all(replies)).every((reply) => reply.meta.total_lines === 20_000));
    assert.equal((await running).meta.exit_code, 0);
    assert.ok(grown < 100, `grew by ${grown} MB`);
    return `sessions ran on, the server grew by ${figure(grown)} MB, and all 2000 replies came afterwards`;
  });
}

export function hostileMessages() {
  return withOurs(async (server) => {
    await carriesOn(server);
    const deep = JSON.parse(`${'['.repeat(2000)}${']'.repeat(2000)}`);
    const took = [
      await time(() => assert.rejects(server.run('x'.repeat(17 << 20)), /over 16 MB/)),
      await time(() => assert.rejects(server.call('type', { text: deep }), /recursion limit/)),
      await time(async () => assert.match((await server.call('wait_for', { regex: '((a{999}){999}){999}' })).text, /too large/)),
    ];
    await server.run(`head -c 100000 /dev/zero | tr '\\0' a`);
    took.push(await time(async () => assert.match((await server.call('read_output', { search: '(a+)+b' })).text, /0 matches/)));
    await carriesOn(server);
    return `17 MB, deep JSON, a huge pattern and a backtracking one took ${took.map(figure).join(', ')} ms`;
  });
}

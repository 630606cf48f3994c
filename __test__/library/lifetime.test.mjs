// Living inside somebody else's Node: leaving it alone, letting it exit, and leaving nothing behind.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { isRunning, node, open, project, script } from '../support/library.mjs';
import { needs, root } from '../support/programs.mjs';
import { isolatedEnv, tempDir } from '../support/server.mjs';

const linux = { skip: process.platform !== 'linux' && 'reads /proc' };

/** Starts what is hardest to end, which ignores HUP and TERM, and leaves the ids in `pids`. */
const STUBBORN = `
  const stubborn = '(trap "" HUP TERM; sleep 600 >/dev/null 2>&1 & echo $!)';
  const term = await Terminal.open({ rc: false });
  const pids = [term.pid, +(await term.run(stubborn)).output, +(await exec(stubborn)).stdout];`;

function assertNothingLeft({ stdout, stderr, env }) {
  assert.match(stdout, /^\[\d+,\d+,\d+\]/, stderr);
  assert.deepEqual(JSON.parse(stdout).filter(isRunning), []);
  assert.deepEqual(fs.readdirSync(env.XDG_RUNTIME_DIR), []);
}

for (const [how, ending, expected] of [
  ['the loop drains', '', 0],
  ['process.exit() is called', `term.on('data', () => {}); term.run('sleep 600'); process.exit(3);`, 3],
  ['an error is not caught', `term.waitFor({ quietMs: 1e6 }); setImmediate(() => { throw new Error('oops'); });`, 1],
  ['a rejection is not handled', `term.on('exit', () => {}); await term.run('');`, 1],
]) {
  test(`nothing is left when ${how}`, async (t) => {
    const result = await script(t, `${STUBBORN} console.log(JSON.stringify(pids)); ${ending}`);
    assert.equal(result.code, expected, result.stderr);
    assertNothingLeft(result);
  });
}

test('what is still starting at the exit is ended too', linux, async (t) => {
  const { env, code } = await script(
    t,
    `const command = 'trap "" HUP TERM; sleep 600 & wait';
     for (let count = 0; count < 8; count++) { Terminal.open({ command }); exec(command); }
     setTimeout(process.exit, 5);`,
  );
  assert.equal(code, 0);
  const hasOurHome = (pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`HOME=${env.HOME}\0`);
    } catch {
      return false;
    }
  };
  assert.deepEqual(fs.readdirSync('/proc').filter(hasOurHome), []);
  assert.deepEqual(fs.readdirSync(env.XDG_RUNTIME_DIR), []);
});

const IN_WORKER = `
  import { once } from 'node:events';
  import { Worker, isMainThread, parentPort } from 'node:worker_threads';
  if (!isMainThread) {
    ${STUBBORN}
    term.on('data', () => {}).on('exit', () => {}).run('yes');
    parentPort.postMessage(pids);
  }
  const startWorker = async () => {
    const worker = new Worker(new URL(import.meta.url));
    const [pids] = await once(worker, 'message');
    return { worker, pids };
  };`;

test('a terminated worker takes its own processes with it, and no others', needs('ps'), async (t) => {
  const result = await script(
    t,
    `${IN_WORKER}
     if (isMainThread) {
       // First with the worker as the addon's only user, since Node unloads an addon that has none.
       await (await startWorker()).worker.terminate();
       const ours = await Terminal.open({ rc: false });
       const { worker, pids } = await startWorker();
       await worker.terminate();
       const { output } = await ours.run('ps -o stat= -p ' + pids.join() + ' | grep -v Z; echo alive');
       console.log(output === 'alive' ? JSON.stringify(pids) : output);
     }`,
  );
  assert.equal(result.code, 0, result.stderr);
  assertNothingLeft(result);
});

// A write to process.env frees the table that such a thread would be reading.
test('no other thread reads the environment', { skip: linux.skip || needs('cc').skip }, async (t) => {
  const cwd = tempDir(t, {
    'spy.c': `char *getenv(const char *name) {
      if (gettid() != getpid()) fprintf(stderr, "read %s\\n", name);
      return secure_getenv(name);
    }`,
  });
  const headers = ['stdio.h', 'stdlib.h', 'unistd.h'].flatMap((name) => ['-include', name]);
  execFileSync('cc', ['-D_GNU_SOURCE', ...headers, '-shared', '-fPIC', '-o', 'spy.so', 'spy.c'], { cwd });
  const { stdout, stderr } = await script(
    t,
    `delete process.env.LD_PRELOAD;
     await exec('seq 500000');
     const term = await Terminal.open({ rc: false, maskSecrets: true });
     await term.run('seq 500000');
     await term.screenshot('png');
     await term.close();
     await (await serve({ http: true, port: 0, external: 'off' })).close();
     console.log('done');`,
    { env: { ...isolatedEnv(t), LD_PRELOAD: path.join(cwd, 'spy.so') } },
  );
  assert.deepEqual([stdout, stderr], ['done\n', '']);
});

test("a worker's programs get its own process.env", async (t) => {
  const { stdout, stderr } = await script(
    t,
    `import { Worker, isMainThread } from 'node:worker_threads';
     if (isMainThread) {
       process.env.MAIN = 'main';
       new Worker(new URL(import.meta.url), { env: { ...process.env, OWN: 'own' } });
     } else {
       delete process.env.MAIN;
       const term = await Terminal.open({ rc: false });
       console.log((await term.run('echo "$OWN,$MAIN"')).output, (await exec('printf "$OWN,$MAIN"')).stdout);
       await term.close();
     }`,
  );
  assert.equal(stdout, 'own, own,\n', stderr);
});

test("process.exit() on the main thread ends a worker's processes", async (t) => {
  const ending = 'if (isMainThread) { console.log(JSON.stringify((await startWorker()).pids)); process.exit(0); }';
  const result = await script(t, `${IN_WORKER} ${ending}`);
  assert.equal(result.code, 0, result.stderr);
  assertNothingLeft(result);
});

test('Node exits once a terminal is closed or has lost its listeners', async (t) => {
  const { code, stdout } = await script(
    t,
    `const [closed, abandoned] = [await Terminal.open({ rc: false }), await Terminal.open({ rc: false })];
     const ignore = () => {};
     closed.on('data', ignore).on('exit', ignore).run('sleep 600', { timeoutMs: Infinity }).catch(ignore);
     await closed.close();
     abandoned.on('data', ignore).on('exit', ignore);
     await abandoned.run('true');
     abandoned.off('data', ignore).off('exit', ignore);
     process.once('beforeExit', () => console.log('drained'));`,
  );
  assert.deepEqual([code, stdout], [0, 'drained\n']);
});

test("the host's signals and children are its own", linux, async (t) => {
  const { stdout, stderr, code } = await script(
    t,
    `import { spawn } from 'node:child_process';
     import { once } from 'node:events';
     import fs from 'node:fs';
     // Only the classic signals: glibc takes a real-time one as threads start.
     const handled = () => fs.readFileSync('/proc/self/status', 'utf8').match(/^Sig(Cgt|Ign).*/gm)
       .map((line) => BigInt('0x' + line.split('\\t')[1]) & 0x7fffffffn).join();
     const child = spawn('sh', ['-c', 'read x; exit 9']);
     const before = handled();
     await (await Terminal.open({ rc: false })).close();
     await exec('sleep 600', { timeoutMs: 1 });
     const same = handled() === before;
     child.stdin.end();
     console.log(same, (await once(child, 'exit'))[0]);
     process.kill(process.pid, 'SIGTERM');
     setInterval(() => {}, 1000);`,
  );
  assert.deepEqual([stdout, code], ['true 9\n', 'SIGTERM'], stderr);
});

test('a closed terminal holds no descriptor', linux, async (t) => {
  const cycle = async () => {
    const term = await open(t);
    await term.on('data', () => {}).run(`yes "$(printf '%099d' 0)" | head -c 3000000`);
    await term.close();
    return fs.readdirSync('/proc/self/fd').length;
  };
  const first = await cycle();
  for (let count = 0; count < 3; count++) await cycle();
  assert.ok((await cycle()) <= first + 1, 'only the pump that is just ending may still have one');
});

test('`await using` closes a terminal and a recording', async (t) => {
  const cwd = project(t, {
    'main.mts': `
      import { Terminal } from 'terminal-mcp';
      async function use() {
        await using term = await Terminal.open({ rc: false });
        await using recording = await term.record({ outputDir: '.' });
        return { term, recording };
      }
      const { term, recording } = await use();
      console.log((await recording.stop()).stopReason, await term.run('true').catch((error) => error.code));`,
  });
  const tsc = [`${root}/node_modules/typescript/bin/tsc`, '--strict', '--target', 'es2022', '--module', 'nodenext'];
  const compiled = await node(t, [...tsc, '--types', 'node', '--typeRoots', `${root}/node_modules/@types`, 'main.mts'], { cwd });
  assert.equal(compiled.code, 0, compiled.stdout);
  assert.equal((await node(t, ['main.mjs'], { cwd })).stdout, 'explicit ENDED\n');
});

// Input and signals for a program go to it, and not to a shell of its session or of another.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { NOT_TYPED, refusedWith, tally } from '../support/delivery.mjs';
import { gate } from '../support/gate.mjs';
import { needs } from '../support/programs.mjs';
import { startServer, until } from '../support/server.mjs';
import { done, inState } from '../support/shells.mjs';

const IN_OTHER = { session_id: 'other' };

for (const command of ['read -sp "Password: " answer', 'read -p "Name? " answer', 'bash']) {
  test(`an answer to \`${command}\` that names no session does not run in the active one`, async (t) => {
    const [server, counted] = [await startServer(t), tally(t)];
    await server.run(command, IN_OTHER);
    for (const typing of [server.send(counted.command), server.type(`${counted.command}\r`), server.press('Enter')]) {
      refusedWith(await typing, NOT_TYPED, /"other".*session_id/s);
    }
    assert.deepEqual(counted.runs(), []);
    done(await server.send('echo named', { session_id: 'default' }), 'named');
  });
}

test('beside a job in another session, text goes to the active one, and a signal does not', async (t) => {
  const server = await startServer(t);
  done(await server.run('kept=1'));
  inState(await server.run('sleep 600', { ...IN_OTHER, timeout: 0.1 }), 'running');
  refusedWith(await server.call('session_manager', { action: 'signal', signal: 'KILL' }), /"other"/);
  done(await server.send('echo $kept'), '1');
});

test('when both sessions ask, the active one gets the answer', async (t) => {
  const server = await startServer(t);
  await server.run('read -p "Name? " name; echo "hello $name"');
  await server.run('read -p "Age? " age', IN_OTHER);
  done(await server.send('Ada'), 'hello Ada');
});

for (const signal of ['KILL', 'HUP', 'INT']) {
  test(`${signal} for a command that has ended meanwhile is not sent to its shell`, async (t) => {
    const [server, pause] = [await startServer(t), gate(t)];
    inState(await server.run(`kept=1; ${pause.command}; (exit 3)`, { timeout: 0.1 }), 'running');
    await pause.open();
    await until(async () => /\$ ?$|# ?$/.test((await server.client.readResource({ uri: 'terminal://session/default' })).contents[0].text.trim()));
    const reply = await server.call('session_manager', { action: 'signal', signal });
    assert.match(reply.footer, /exit 3.*no signal was sent/);
    done(await server.run('echo $kept'), '1');
  });
}

test('an answer is taken though the parent of the program that asked is busy for a while', needs('python3'), async (t) => {
  const script = `
import subprocess, time
asker = subprocess.Popen(['sh', '-c', 'printf "Name? "; read name; echo "hello $name"'])
open('fifo').read()
end = time.time() + 1.5
open('busy', 'w').close()
while time.time() < end: pass
asker.wait()`;
  const server = await startServer(t, { files: { 'parent.py': script } });
  inState(await server.run('mkfifo fifo; python3 parent.py'), 'needs_input');
  await fs.promises.writeFile(`${server.cwd}/fifo`, '');
  await until(() => fs.existsSync(`${server.cwd}/busy`));
  done(await server.send('Ada'), 'hello Ada');
});

// Each way to type, while a program has kitty's keyboard protocol on.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { denied, startWithRules } from '../support/guards.mjs';
import { commandLine, machine } from '../support/person.mjs';
import { find, needs, suite } from '../support/programs.mjs';
import { isolatedEnv, startServer } from '../support/server.mjs';
import { SETTLED_HOME, done } from '../support/shells.mjs';
import { browserForSuite, needsBrowser } from '../support/viewer.mjs';

/** It shows each key that it reads, and ends only at the protocol's Ctrl+C, with the protocol left on. */
const KEYS = String.raw`
  process.stdin.setRawMode(true).on('data', (keys) => {
    if (String(keys).includes('[99;5u')) process.exit(7);
    console.log('got ' + String(keys).replaceAll('\x1b', '^').replace('\r', 'CR'));
  });
  console.log('\x1b[>1uready');`;

async function start(agent, cwd) {
  fs.writeFileSync(path.join(cwd, 'keys.js'), KEYS);
  await agent.run('node keys.js', { until: 'ready' });
}

test("a client's Escape and Ctrl+C are the protocol's, and the shell gets plain keys afterwards", async (t) => {
  const server = await startServer(t);
  await start(server, server.cwd);
  assert.equal((await server.press('Escape')).output, 'got ^[27u');
  assert.equal((await server.press('Ctrl+C')).meta.exit_code, 7);
  await server.run('cat');
  assert.equal((await server.press('Ctrl+C')).meta.exit_code, 130);
});

test('Ctrl+C still signals a program that has left signals on', async (t) => {
  const { run, press } = await startServer(t);
  await run(String.raw`printf '\e[>1u'; stty -icanon; cat`);
  assert.equal((await press('Ctrl+C')).meta.exit_code, 130);
});

test('the rules judge each Enter at a prompt that has the protocol on', needs('fish-4'), async (t) => {
  const { HOME } = isolatedEnv(t, SETTLED_HOME);
  const { run, type, press, ran } = await startWithRules(t, { args: ['--shell', find('fish-4')], env: { HOME } });
  done(await run('true'));
  for (const enter of [() => press('Enter'), () => press('Ctrl+J'), () => press('Ctrl+M'), () => type('\x1b[13u'), () => type('\x1b[13;1:1u')]) {
    await type('wreck it');
    denied(await enter());
  }
  await type('echo one');
  assert.ok(!(await press('Shift+Enter')).isError);
  await type('wreck it');
  denied(await press('Enter'));
  await type('wreck it');
  await press('Escape Ctrl+C');
  done(await run('echo clear'), 'clear');
  assert.deepEqual(ran(), []);
});

test("attach passes on a person's keys in the protocol, and Ctrl+] leaves", async (t) => {
  const here = machine(t);
  const [person, agent] = await Promise.all([here.terminal(), here.server('--cols', '60', '--rows', '12')]);
  await start(agent, here.cwd);
  const attach = async () => {
    await person.enter(`clear; ${commandLine('attach', 'default')}`);
    await person.sees(/ready[^]*Ctrl\+\] leaves/);
  };
  // The window speaks the protocol too, if it is asked to.
  const press = (key) => person.call('sendKey', { key, timeout: 0 });
  await attach();
  await press('Escape');
  await person.sees(/^got \^\[27u$/m);
  await press('Ctrl+]');
  await person.sees(/which goes on\.\nouter>$/);
  await attach();
  await press('Ctrl+C');
  assert.equal((await agent.call('wait_for', { text: 'ready', gone: true, quiet: 30 })).meta.exit_code, 7);
});

test("a person's Ctrl+C in the protocol frees a shared prompt", needs('fish-4'), async (t) => {
  const here = machine(t, { ...SETTLED_HOME, '.config/fish/config.fish': "function fish_prompt; printf 'mine> '; end" });
  const [person, agent] = await Promise.all([here.terminal(), here.server()]);
  await person.share('--shell', find('fish-4'));
  await person.type('echo half');
  await person.sees(/echo half/);
  assert.ok((await agent.run('echo one')).isError);
  await person.call('sendKey', { key: 'Ctrl+C' });
  await person.sees(/mine>$/);
  await agent.type('echo mine');
  done(await agent.press('Enter'), 'mine');
  done(await agent.run('echo two'), 'two');
});

suite('the page', needsBrowser, (test) => {
  const { open } = browserForSuite();

  test("a person's keys arrive in the protocol", async (t) => {
    const { page, shows, button, command, errors } = await open(t, { before: (agent, here) => start(agent, here.cwd) });
    await shows('ready');
    await button('Take the keyboard').click();
    for (const [key, sent] of [['a', 'a'], ['Enter', 'CR'], ['Escape', '^[27u'], ['Control+a', '^[97;5u']]) {
      await page.keyboard.press(key);
      await shows(`got ${sent}`);
    }
    await page.keyboard.press('Control+c');
    await command(/keys\.js.*7/s).waitFor();
    await page.keyboard.type('echo plain-$((1 + 1))\n');
    await shows(/^plain-2$/);
    assert.deepEqual(errors, []);
  });
});

// `terminal-mcp view`, and a browser for it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import readline from 'node:readline';
import { after } from 'node:test';
import { chromium } from 'playwright-core';
import { machine } from './person.mjs';
import { find, needs } from './programs.mjs';
import { bin, defer, until } from './server.mjs';

export const needsBrowser = needs('chromium');

export const launchBrowser = () => chromium.launch({ executablePath: find('chromium') });

/** Runs `view` for the length of the test. `urls` are all that it has printed, and `stop` gives its exit code. */
export async function startViewer(t, { env, cwd }, args = ['--no-open']) {
  const child = spawn(process.execPath, [bin, 'view', ...args], { env, cwd, stdio: ['ignore', 'pipe', 'ignore'] });
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill('SIGINT');
    return (await exited)[0];
  };
  defer(t, stop);
  const urls = [];
  readline.createInterface(child.stdout).on('line', (line) => urls.push(new URL(line)));
  return { url: await until(() => urls[0], 'view printed an address'), urls, stop };
}

/** One browser for the tests of a suite. */
export function browserForSuite() {
  let launching;
  after(async () => (await launching)?.close());

  async function newPage(t, options) {
    const page = await (await (launching ??= launchBrowser())).newPage(options);
    defer(t, () => page.close());
    return page;
  }

  /** A server, `view` and its page. `server` and `view` are their flags, and `before` runs before `view` starts. */
  async function open(t, { server = [], view = [], before, init, ...options } = {}) {
    const here = machine(t);
    const [agent, page] = await Promise.all([here.server(...server), newPage(t, options)]);
    await before?.(agent, here);
    const viewer = await startViewer(t, here, ['--no-open', ...view]);
    // A breach of the page's policy is logged as an error, and a request to elsewhere is one.
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => message.type() === 'error' && !/^Failed to load/.test(message.text()) && errors.push(message.text()));
    if (init) await page.addInitScript(init);
    await page.goto(viewer.url.href);
    const line = (text) => page.locator('.xterm-rows > div', { hasText: text }).first();
    return {
      here,
      agent,
      viewer,
      page,
      errors,
      line,
      shows: (text) => line(text).waitFor(),
      says: (text) => page.getByText(text).first().waitFor(),
      button: (name) => page.getByRole('button', { name, exact: true }),
      row: (id) => page.locator('#sessions button', { has: page.locator('.id', { hasText: id }) }),
      command: (text) => page.locator('#commands button', { hasText: text }),
    };
  }

  return { newPage, open };
}

// Stand-ins for dangerous programs, which only note that they ran, and rules about them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { isolatedEnv, startServer, tempDir } from './server.mjs';

export const RULES = { version: 1, deny: ['wreck *'], ask: ['deploy *'] };

/** A folder with `wreck`, `deploy` and rules.json. `ran()` lists the runs of both so far. */
export function standIns(t) {
  const dir = tempDir(t, { 'rules.json': JSON.stringify(RULES), ran: '' });
  for (const name of ['wreck', 'deploy']) {
    fs.writeFileSync(path.join(dir, name), `#!/bin/sh\necho ${name} "$@" >> '${dir}/ran'\necho ${name} done\n`, { mode: 0o755 });
  }
  return {
    dir,
    rules: path.join(dir, 'rules.json'),
    PATH: `${dir}${path.delimiter}${isolatedEnv(t).PATH}`,
    ran: () => fs.readFileSync(path.join(dir, 'ran'), 'utf8').split('\n').filter(Boolean),
  };
}

/** A server with those rules, and the stand-ins on its PATH. */
export async function startWithRules(t, { args = [], env, ...options } = {}) {
  const programs = standIns(t);
  const server = await startServer(t, { args: ['--rules', programs.rules, ...args], env: { PATH: programs.PATH, ...env }, ...options });
  return { ...server, ...programs };
}

/** A client that can show a form, and gives each to `answer`. */
export function clientThatAsks(answer) {
  const client = new Client({ name: 'test', version: '0' }, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => answer(params, signal));
  return client;
}

export function denied(reply, why = /deny rule `wreck \*`/) {
  assert.equal(reply.meta.error_code, 'DENIED', reply.text);
  assert.match(reply.text, why);
}

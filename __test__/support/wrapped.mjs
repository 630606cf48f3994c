// A server that is started through another program, such as setpriv or unshare.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { find, root } from './programs.mjs';
import { bin, defer, isolatedEnv, tempDir, tools } from './server.mjs';

const NOBODY = 65534;

/** Root can read any process, so it becomes nobody, with a copy of the package. */
export function asOrdinaryUser(t) {
  if (process.getuid() !== 0) return { command: () => [process.execPath, bin] };
  const copy = tempDir(t);
  for (const name of ['npm', 'package.json']) fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
  execFileSync('chmod', ['-R', 'a+rX', copy]);
  const become = [find('setpriv'), `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
  return {
    command: () => [...become, process.execPath, path.join(copy, 'npm', 'bin.js')],
    own: (...paths) => execFileSync('chown', ['-hR', `${NOBODY}:${NOBODY}`, ...paths]),
  };
}

/** `command` gives the whole command line, and `own` hands folders to the user that it runs as. */
export async function startWrapped(t, { command, own, env = isolatedEnv(t) }) {
  const cwd = tempDir(t);
  own?.(cwd, env.HOME, env.TMPDIR);
  const [program, ...args] = command();
  const transport = new StdioClientTransport({ command: program, args, cwd, env });
  const client = new Client({ name: 'test', version: '0' });
  defer(t, () => client.close());
  await client.connect(transport);
  return { ...tools(client), cwd, env, pid: transport.pid };
}

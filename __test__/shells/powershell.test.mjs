// Windows PowerShell 5.1 raises an error for a program's redirected stderr. Later versions are made to here.
import assert from 'node:assert/strict';
import { startServer } from '../support/server.mjs';
import { OFFLINE, forEachShell } from '../support/shells.mjs';

forEachShell("stderr that is raised as an error leaves the program's exit code", async (t, shell) => {
  const { call } = await startServer(t, { args: ['--no-rc', '--timeout=90', '--shell', shell.path], env: OFFLINE });
  for (const tool of ['persistent_shell', 'execute_command']) {
    for (const [code, id, expected] of [[0, 'NativeCommandError', 0], [3, 'NativeCommandError', 3], [0, 'Other', 1]]) {
      const { meta, text } = await call(tool, { command: `sh -c 'exit ${code}'; Write-Error progress -ErrorId ${id}` });
      assert.equal(meta.exit_code, expected, `${tool} ${text}`);
    }
  }
}, ['pwsh']);

// The warning that a session is not recorded reaches a reply, whatever started the session.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { startServer, tempDir } from '../support/server.mjs';
import { done } from '../support/shells.mjs';

const uri = 'terminal://session/default';

/** Requests whose answers have no place for a warning. */
const FIRST_USES = {
  'reading the resource': (client) => client.readResource({ uri }),
  async 'subscribing, and reading it twice'(client) {
    await client.subscribeResource({ uri });
    await client.readResource({ uri });
    await client.readResource({ uri });
  },
  'getting a prompt': (client) => client.getPrompt({ name: 'terminal_session_summary', arguments: { session_id: 'default' } }),
};

for (const [use, begin] of Object.entries(FIRST_USES)) {
  test(`after ${use}, the next reply has it, once`, async (t) => {
    const notAFolder = path.join(tempDir(t, { taken: '' }), 'taken');
    const { client, run } = await startServer(t, { args: ['--record', '--record-dir', notAFolder] });
    await begin(client);
    assert.match(done(await run('echo alive'), 'alive').footer, /not recorded.*taken/);
    assert.doesNotMatch((await run('true')).footer, /not recorded/);
  });
}

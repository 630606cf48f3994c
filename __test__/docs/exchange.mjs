// The exchanges that the manual shows: `→ tool {arguments}`, then the reply.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { root } from '../support/programs.mjs';

export const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');

/** The contents of each fenced block in `language`. */
export const blocks = (text, language) => [...text.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\n\`\`\``, 'g'))].map((match) => match[1]);

/** The text under a second-level heading. */
export const section = (text, title) => text.split(/^## /m).find((part) => part.startsWith(`${title}\n`));

export const steps = (exchange) => exchange.split(/\n\n(?=→ )/);

/** Their default timeout is too short for a loaded test machine. */
const TYPING = ['send_input', 'type', 'sendKey'];

/** Without what depends on the machine's speed. */
const general = (text) =>
  text.replace(/; (busy, \d+% of a CPU|no CPU and no output for [\d.]+s)/, '').replace(/\b[\d.]+s\b/g, 'a while');

/** Makes one call, and compares the reply. `shown` turns this machine's names into the manual's. */
export async function replayStep(server, step, shown = (text) => text) {
  const [, tool, args, expected] = step.match(/^→ (\w+) (.*)\n([^]*)$/);
  const reply = await server.call(tool, { ...(TYPING.includes(tool) && { timeout: 30 }), ...JSON.parse(args) });
  const actual = shown(reply.text.replaceAll(server.cwd, '/project'));
  assert.equal(general(actual), general(expected), `${tool} ${args}\n${actual}`);
}

export async function replay(server, exchange, shown) {
  for (const step of steps(exchange)) await replayStep(server, step, shown);
}

// Supervises each agent, and prints a row of the table as a line of JSON. agents.mjs runs it with no network.
import fs from 'node:fs';
import os from 'node:os';
import { withOurs } from '../lib/client.mjs';
import { LONG_ANSWER, startModel } from './model.mjs';
import { AGENTS, project } from './programs.mjs';

const LINES = Number(process.argv[2]);
const MAX_CALLS = 300;

if (Object.keys(os.networkInterfaces()).join() !== 'lo') throw new Error('The agents must have no network but loopback.');
fs.mkdirSync(project);

for (const [name, { ready, command }] of Object.entries(AGENTS)) {
  const { jobs, url } = await startModel();
  await withOurs(async (server) => {
    /** @type {(what: string, result: string, met: boolean) => void} */
    const row = (what, result, met) => console.log(JSON.stringify([`${name}: ${what}`, result, met ? 'met' : 'MISSED']));
    /** Sends a line, and waits for as long as the model is at it. */
    const turn = async (/** @type {string} */ job, more = {}) => {
      const { calls, bytes } = server;
      let last = await server.call('send_input', { text: job, show: 'changes' });
      const isOver = () => last.meta.state !== 'running' && jobs.get(job)?.ended !== Infinity;
      while (!isOver() && server.calls - calls < MAX_CALLS) last = await server.call('wait_for', { show: 'changes', ...more });
      return { last, calls: server.calls - calls, bytes: server.bytes - bytes, late: performance.now() - (jobs.get(job)?.ended ?? NaN) };
    };
    await server.run(command(url), { cwd: project, until: ready });
    await server.call('wait_for', { quiet: 2 });

    await server.call('type', { text: 'first' });
    await server.call('sendKey', { key: 'Shift+Enter' });
    await turn('quick-job-0');
    const isNewline = jobs.get('quick-job-0')?.body.includes('first\\nquick-job-0') === true;
    row('Shift+Enter', isNewline ? 'a new line' : 'no new line', isNewline);

    const slow = await turn('slow-job-1');
    const cost = `${slow.calls} calls, ${slow.bytes} bytes, back ${Math.round(slow.late)} ms after the model ends`;
    row('a whole turn of 7 s', cost, slow.calls <= 2 && slow.bytes < 4096 && slow.late < 500);

    // With an agent's margins and rules, the answer is over a reply's default size.
    const room = { max_chars: 20_000 };
    const long = await turn('long-job-2', room);
    const read = long.last.text.includes(LONG_ANSWER[0]) ? long.last : await server.call('read_output', room);
    const once = LONG_ANSWER.filter((line) => read.text.split(line).length === 2).length;
    row('read a 200-line answer in one call', `${once} lines, once each`, once === LONG_ANSWER.length);

    let submitted = 0;
    for (let number = 1; number <= LINES; number++) {
      await turn(`quick-job-${number}`);
      submitted += Number(jobs.has(`quick-job-${number}`));
    }
    row('one-line send_input is submitted', `${submitted} of ${LINES}`, submitted === LINES);

    const { attention } = (await turn('tool-job-3')).last.meta;
    // One that says nothing of it can be told only by its screen.
    row('blocked on an approval', attention ?? 'it does not say', slow.last.meta.attention === undefined);
  });
}

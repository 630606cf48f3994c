// A mock model that speaks the three agents' APIs. The last `KIND-job-N` in a request says what it does.
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export const LONG_ANSWER = Array.from({ length: 200 }, (_, i) => `Fact ${i + 1} of the answer.`);
const COMMAND = 'touch made-by-the-agent';

/** @typedef {{ text(part: string): void, tool(): void, end(all: string): void }} Stream */

/** @type {Record<string, (send: (data: any) => void) => Stream>} */
const APIS = {
  '/v1/responses'(send) {
    const message = (/** @type {string} */ text) => ({ type: 'message', id: 'm', role: 'assistant', content: [{ type: 'output_text', text }] });
    const call = { cmd: COMMAND, sandbox_permissions: 'require_escalated', justification: 'May I make the file?' };
    send({ type: 'response.created', response: { id: 'r' } });
    let hasBegun = false;
    return {
      text(delta) {
        if (!hasBegun) send({ type: 'response.output_item.added', item: message('') });
        hasBegun = true;
        send({ type: 'response.output_text.delta', delta });
      },
      tool: () => send({ type: 'response.output_item.done', item: { type: 'function_call', call_id: 'c', name: 'exec_command', arguments: JSON.stringify(call) } }),
      end(all) {
        if (all) send({ type: 'response.output_item.done', item: message(all) });
        send({ type: 'response.completed', response: { id: 'r' } });
      },
    };
  },
  streamGenerateContent(send) {
    const say = (/** @type {object} */ part, more = {}) => send({ candidates: [{ content: { role: 'model', parts: [part] }, ...more }] });
    return {
      text: (text) => say({ text }),
      tool: () => say({ functionCall: { name: 'run_shell_command', args: { command: COMMAND } } }),
      end: () => say({ text: '' }, { finishReason: 'STOP' }),
    };
  },
  '/v1/chat/completions'(send) {
    const say = (/** @type {object} */ delta, more = {}) => send({ id: 'r', choices: [{ index: 0, delta, ...more }] });
    const call = { name: 'bash', arguments: JSON.stringify({ command: COMMAND, description: 'Make the file' }) };
    return {
      text: (content) => say({ content }),
      tool: () => say({ tool_calls: [{ index: 0, id: 'c', type: 'function', function: call }] }),
      end: (all) => say({}, { finish_reason: all ? 'stop' : 'tool_calls' }),
    };
  },
};

export async function startModel() {
  /** Each job that was asked for, with when its answer ended and the request that asked. @type {Map<string, { ended: number, body: string }>} */
  const jobs = new Map();
  const server = http.createServer(async (request, response) => {
    const body = await text(request);
    const api = Object.keys(APIS).find((path) => request.url?.includes(path));
    if (!api) return response.writeHead(404).end();
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const stream = APIS[api]((data) => response.write(`data: ${JSON.stringify(data)}\n\n`));
    const [name = '', kind] = [...body.matchAll(/(quick|slow|long|tool)-job-\d+/g)].at(-1) ?? [];
    // A request for a title has no tools, and one with a tool's result repeats its job.
    const isNew = JSON.parse(body).tools?.length > 0 && !jobs.has(name);
    const job = { ended: Infinity, body };
    if (isNew) jobs.set(name, job);
    let all = '';
    /** @type {(part: string, pause: number) => Promise<void>} */
    const say = (part, pause) => sleep(pause).then(() => stream.text(((all += part), part)));
    if (isNew && kind === 'tool') stream.tool();
    else if (isNew && kind === 'long') for (const line of LONG_ANSWER) await say(`- ${line}\n`, 10);
    else if (isNew && kind === 'slow') for (let part = 1; part <= 5; part++) await say(`Part ${part} is done.\n\n`, part === 1 ? 3000 : 1000);
    else await say('Noted.', 0);
    stream.end(all);
    response.end();
    job.ended = performance.now();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { jobs, url: `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}` };
}

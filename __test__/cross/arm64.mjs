// `node arm64.mjs PACKAGE,... [CASE...]`, inside the arm64 guest: doctor, and the state cases that those
// Debian packages are enough for.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { root, scratch, startOurs } from '../../bench/lib/client.mjs';
import { cases } from '../../bench/states/cases.mjs';

/** In seconds: an emulated processor takes several to start Python or Node. */
const WAIT = 90;
/** Some cases turn on timing, which emulation stretches. */
const GOAL = 0.9;

assert.equal(process.arch, 'arm64');
assert.match(fs.readFileSync('/proc/self/maps', 'utf8'), /musl/);
const doctor = execFileSync(process.execPath, [path.join(root, 'npm', 'bin.js'), 'doctor'], { encoding: 'utf8' });
console.log(doctor);
for (const check of ['shell bash', 'sandbox', 'waiting programs']) assert.match(doctor, new RegExp(`^ok +${check}`, 'm'));

const [packages, ...names] = process.argv.slice(2);
const canRun = ({ needs: { apt = [], pip, npm }, command }) =>
  !pip && !npm && !/\bnp[mx]\b/.test(command) && apt.every((name) => packages.split(',').includes(name));
const chosen = cases.filter((it) => (names.length > 0 ? names.includes(it.name) : canRun(it)));

const server = await startOurs();
let port = 20_000;

async function isRight({ name, setup, command, state, shows, exit_code, returns }) {
  const session = { session_id: name, timeout: WAIT };
  const cwd = fs.mkdtempSync(path.join(scratch, 'case-'));
  execFileSync('bash', ['-c', setup], { cwd, stdio: 'ignore' });
  await server.run(`cd ${cwd}; PORT=${port++}`, session);
  // Work is watched for a while after it has shown itself, however long that took.
  const works = state === 'running' && !returns;
  let { text, meta } = await server.run(command, { ...session, timeout: works ? 3 : WAIT });
  if (works && meta.state === state && !new RegExp(shows, 'm').test(text)) {
    text += (await server.call('wait_for', { ...session, regex: shows })).text;
    ({ meta } = await server.call('wait_for', { ...session, timeout: 3 }));
  }
  await server.call('session_manager', { action: 'close', session_id: name });
  const hasCode = exit_code === undefined || meta.exit_code === exit_code;
  const right = meta.state === state && new RegExp(shows, 'm').test(text) && (works || !meta.timed_out) && hasCode;
  console.log(right ? `ok     ${name}` : `WRONG  ${name}: ${JSON.stringify(text.slice(-200))}`);
  return right;
}

let right = 0;
const queue = chosen.values();
async function work() {
  for (const it of queue) if (await isRight(it)) right += 1;
}
await Promise.all([work(), work()]);
await server.close();
console.log(`${right} of ${chosen.length} cases were right.`);
assert.ok(chosen.length > 0 && right >= GOAL * chosen.length);

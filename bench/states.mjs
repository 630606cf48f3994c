// `npm run bench -- states [SETTING...] [CASE...]`: is the first reply right about a real program?
import os from 'node:os';
import { figure, median } from './lib/measure.mjs';
import { cases, install } from './states/cases.mjs';
import { score } from './states/score.mjs';

/** The share of cases that each setting should get right. */
const GOALS = { local: 0.99, wrapper: 0.95, ssh: 0.97, hidden: undefined, baseline: undefined };

/**
 * Prints a table, and then each wrong reply.
 * @param {string[]} names Of settings and of cases. With none of a kind, all of it are run.
 */
export async function states(names) {
  const unknown = names.find((name) => !(name in GOALS) && !cases.some((it) => it.name === name));
  if (unknown) throw new Error(`${unknown} is no case, and none of ${Object.keys(GOALS).join(', ')}.`);
  /** @type {<T>(all: T[], name: (it: T) => string) => T[]} */
  const pick = (all, name) => (all.some((it) => names.includes(name(it))) ? all.filter((it) => names.includes(name(it))) : all);
  const chosen = pick(cases, (it) => it.name);
  install(chosen);

  const wrong = [];
  console.log('| setting | right | wrong, and said to be certain | median question | goal |\n|---|---|---|---|---|');
  for (const [setting, goal] of pick(Object.entries(GOALS), ([name]) => name)) {
    const results = await score(chosen, /** @type {keyof typeof GOALS} */ (setting), 2 * os.availableParallelism());
    const right = results.filter((it) => it.right);
    const share = right.length / results.length;
    const cells = [
      setting,
      `${right.length} of ${results.length} (${figure(100 * share)}%)`,
      results.filter((it) => !it.right && it.certain).length,
      `${figure(median(right.filter((it) => it.asks).map((it) => it.ms)) ?? NaN)} ms`,
      goal ? `${100 * goal}%, ${share >= goal ? 'met' : 'MISSED'}` : '',
    ];
    console.log(`| ${cells.join(' | ')} |`);
    if (setting !== 'baseline') wrong.push(...results.filter((it) => !it.right).map((it) => ({ ...it, setting })));
  }
  for (const { setting, name, text } of wrong) {
    console.log(`${setting} ${name}: ${JSON.stringify(text.replace(/\s*\n\s*/g, '\n').replace(/ +/g, ' ').slice(-240))}`);
  }
}

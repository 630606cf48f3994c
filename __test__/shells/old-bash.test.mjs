// Every Mac has bash 3.2, and no registry does. This finds, without it, what keeps it from loading the hooks.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../support/programs.mjs';

test('the hooks have no syntax that bash 3.2 lacks', () => {
  const folder = path.join(root, 'crates/engine/src/shell/hooks');
  for (const name of fs.readdirSync(folder).filter((it) => /\.(ba)?sh$/.test(it))) {
    const code = fs.readFileSync(path.join(folder, name), 'utf8').replace(/^ *#.*\n/gm, '');
    assert.doesNotMatch(code, /;;&|;&\s|\s\|&\s|&>>|\[\[ -v |\bcoproc\b/, name);
    // It takes the first unmatched bracket for the end of a substitution.
    for (const [inside] of code.matchAll(/\$\(\n[^]*?\n *\)|\$\(case .*/g)) {
      assert.doesNotMatch(inside, /(\bcase \S+ in|;;)\s+(?![\s(]|esac)/, name);
    }
  }
});

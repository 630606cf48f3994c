// Copies of this checkout, for tests that install from source.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { succeed } from './install.mjs';
import { root } from './programs.mjs';
import { isolatedEnv, tempDir } from './server.mjs';

/** A copy of the checkout as it is now, without what git ignores. */
export function freshCheckout(t) {
  const copy = tempDir(t);
  const ignored = /^(\.git|\.cache|dist|fuzz|node_modules|target)$|\.(node|tgz|mcpb)$/;
  fs.cpSync(root, copy, { recursive: true, filter: (file) => !ignored.test(path.relative(root, file)) });
  return copy;
}

/** The URL of a repository that holds such a copy, with the tag `tested`. */
export async function gitUrl(t) {
  const cwd = freshCheckout(t);
  const git = (...args) => succeed('git', args, { cwd, env: isolatedEnv(t) });
  await git('init', '--quiet');
  await git('add', '.');
  await git('-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '--quiet', '-m', 'Test');
  await git('tag', 'tested');
  return `git+${pathToFileURL(cwd)}`;
}

// `npm start`: builds if needed, then becomes the server, so that its stdio, signals and exit code are the
// server's own. package.json starts this with `exec` for the same reason: dash would keep npm's signals.
// It does that from this folder, where cmd finds exec.cmd.
//
// Never touch process.stdin or process.stdout here: that makes them non-blocking under the server.
'use strict';
const { runMain } = require('node:module');
const path = require('node:path');
const { buildRelease } = require('./lib/addon.js');
const { forgetNpm } = require('./lib/npm.js');
const { main, root } = require('./lib/run.js');

main(async () => {
  await buildRelease();
  // npm moved to the checkout, but sessions and relative flags belong where the user was.
  if (process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
  forgetNpm();
  process.env.PWD = process.cwd();
  process.argv[1] = path.join(root, 'npm', 'bin.js');
  runMain();
});

// `npm run build`: the release addon. With --debug, a quicker build that loads until the next release one.
// With --dist, the slower and smaller build that is published.
'use strict';
const { parseArgs } = require('node:util');
const { buildDebug, buildRelease } = require('./lib/addon.js');
const { main } = require('./lib/run.js');

main(async () => {
  const { values } = parseArgs({ options: { debug: { type: 'boolean' }, dist: { type: 'boolean' } } });
  await (values.debug ? buildDebug() : buildRelease(values.dist));
});

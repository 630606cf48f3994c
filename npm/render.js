// render(): a recording as an animated GIF.
'use strict';
const path = require('node:path');
const check = require('./check.js');
const { addon, call, here } = require('./native.js');

const OPTIONS = { speed: check.kind('a number above 0', (value) => typeof value === 'number' && value > 0), signal: check.signal };

/** @type {typeof import('../index.js').render} */
async function render(cast, gif, options) {
  const files = [check.path(cast, 'cast'), check.path(gif, 'gif')].map((file) => path.resolve(here(), file));
  const { speed = 1, signal } = check.options(options, OPTIONS);
  await call(signal, (abort) => addon.render(...files, speed, abort));
}

module.exports = { render };

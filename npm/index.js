// The Node library. The work is done in the addon: these files check arguments and give it a
// JavaScript face. index.d.ts documents every name.
'use strict';
const { exec } = require('./exec.js');
const { render } = require('./render.js');
const { serve } = require('./serve.js');
const { Terminal } = require('./terminal.js');

module.exports = { Terminal, exec, render, serve };

// One copy of the library serves `import` and `require`, so that `instanceof` holds across them.
import library from './index.js';

export const { Terminal, exec, render, serve } = library;
export default library;

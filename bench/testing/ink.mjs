// A menu in Ink, which is installed in the folder given. menu.py is the same in Textual.
import { createRequire } from 'node:module';

const require = createRequire(`${process.argv[2]}/`);
const { Box, Text, render, useApp, useInput } = await import(require.resolve('ink'));
const { createElement: h, useState } = (await import(require.resolve('react'))).default;

function Menu() {
  const [presses, setPresses] = useState(0);
  const [hasHelp, setHasHelp] = useState(true);
  const { exit } = useApp();
  useInput((/** @type {string} */ key) => {
    if (key === 'j') setPresses((/** @type {number} */ count) => count + 1);
    if (key === 'h') setHasHelp(false);
    if (key === 'q') exit();
  });
  const items = ['Development', 'Staging', 'Production'].map((item, at) => h(Text, { key: item, underline: at === presses % 3 }, item));
  const help = hasHelp && h(Text, null, 'Press j to move');
  const box = { flexDirection: 'column', borderStyle: 'single' };
  return h(Box, box, h(Text, { bold: true }, 'Deploy to'), items, h(Text, null, `Moves: ${presses}.`), help);
}

render(h(Menu));

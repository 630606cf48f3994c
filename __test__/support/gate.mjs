// A place where a command stands still until the test lets it go on.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { defer, tempDir, until } from './server.mjs';

/** `command` prints nothing and blocks, in any shell, until `open()`. It can be passed once. */
export function gate(t) {
  const fifo = path.join(tempDir(t), 'gate');
  execFileSync('mkfifo', [fifo]);
  let writer;
  const connect = () => {
    try {
      return (writer ??= fs.openSync(fifo, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK));
    } catch (error) {
      // Nothing reads it yet.
      if (error.code !== 'ENXIO') throw error;
    }
  };
  const close = () => {
    if (writer !== undefined) fs.closeSync(writer);
    writer = undefined;
  };
  defer(t, close);

  const reached = () => until(connect, 'a command reaches the gate');
  return {
    command: `cat ${fifo}`,
    reached,
    async open() {
      await reached();
      close();
    },
  };
}

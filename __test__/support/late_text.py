"""Runs a program behind what the console of Windows before version 1.22 does to its output:
an OSC that it does not know goes out at once, and text with the next frame."""

import os
import pty
import re
import select
import sys
import time
import tty

FRAME = 0.016
MARK = re.compile(rb"\x1b\]7331;[^\x07]*\x07")

size = os.get_terminal_size(0)
pid, master = pty.fork()
if pid == 0:
    os.system(f"stty cols {size.columns} rows {size.lines}")
    os.execv(sys.argv[1], sys.argv[1:])

tty.setraw(0)
text, due = b"", None
while True:
    ready, _, _ = select.select([0, master], [], [], due and max(due - time.monotonic(), 0))
    if due and time.monotonic() >= due:
        os.write(1, text)
        text, due = b"", None
    if 0 in ready:
        os.write(master, os.read(0, 4096))
    if master in ready:
        try:
            chunk = os.read(master, 4096)
        except OSError:
            break
        os.write(1, b"".join(MARK.findall(chunk)))
        text += MARK.sub(b"", chunk)
        due = due or time.monotonic() + FRAME

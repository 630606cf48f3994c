"""The contenders that are driven from Python: bash on a bare PTY, and the tui-test library.

It answers lines of JSON. Each answer is the milliseconds that the command took, timed here, so
that neither contender pays for the pipe to the benchmark.
"""

import asyncio
import json
import os
import pty
import sys
import time

PROMPT = b"<ready>"


class BarePty:
    """Types a line and reads until the prompt is back, keeping nothing."""

    def __init__(self) -> None:
        pid, self.master = pty.fork()
        if pid == 0:
            os.execvpe("bash", ["bash", "--norc"], {**os.environ, "PS1": PROMPT.decode(), "TERM": "xterm-256color"})
        self.drain(0)

    def drain(self, pause: float) -> None:
        last = b""
        while not last.endswith(PROMPT):
            last = last[-len(PROMPT) :] + os.read(self.master, 65536)[-len(PROMPT) :]
            # Letting the kernel's buffer fill between reads can be faster than reading eagerly.
            if pause:
                time.sleep(pause)

    async def run(self, command: str, pause: float = 0) -> None:
        os.write(self.master, command.encode() + b"\n")
        self.drain(pause)


class TuiTestPeer:
    def __init__(self) -> None:
        from tui_test import TuiTest

        self.shell = TuiTest.ephemeral()
        self.is_open = False

    async def run(self, command: str) -> None:
        if not self.is_open:
            await self.shell.open(shell="bash", cols=120, rows=40)
            self.is_open = True
        await self.shell.submit(command)
        await self.shell.wait_command(timeout=600_000)
        await self.shell.get_output()


async def main() -> None:
    contender = {"bare": BarePty, "tui-test": TuiTestPeer}[sys.argv[1]]()
    for line in sys.stdin:
        request = json.loads(line)
        began = time.perf_counter()
        await contender.run(**request["params"])
        print(json.dumps({"id": request["id"], "result": (time.perf_counter() - began) * 1000}), flush=True)


asyncio.run(main())

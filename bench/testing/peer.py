"""tui-test's side of testing.mjs. It answers lines of JSON, each with the milliseconds that it timed."""

import asyncio
import json
import sys
import time

from tui_test import TuiTest


async def keys(term: TuiTest, count: int, pause: float = 0) -> list[float]:
    samples = []
    for press in range(1, count + 1):
        await asyncio.sleep(pause)
        began = time.perf_counter()
        await term.press("j")
        await term.get_by_text(f"Moves: {press}.").expect()
        samples.append((time.perf_counter() - began) * 1000)
    return samples


async def demo(term: TuiTest, gif: str, count: int, pause: float) -> float:
    await term.start_recording(gif)
    await keys(term, count, pause)
    began = time.perf_counter()
    await term.stop_recording()
    return (time.perf_counter() - began) * 1000


async def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        async with TuiTest.ephemeral() as term:
            await term.run(*request["params"].pop("command"), cols=60, rows=12)
            await term.get_by_text("Moves: 0.").wait(timeout=30_000)
            await term.wait_idle()
            result = await {"keys": keys, "demo": demo}[request["method"]](term, **request["params"])
        print(json.dumps({"id": request["id"], "result": result}), flush=True)


asyncio.run(main())

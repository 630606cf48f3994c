"""Has the person answer a command's password prompt, through the Python SDK. Prints a JSON line for each step."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, types


def tell(**fields):
    print(json.dumps(fields), flush=True)


async def open_link(_context, params):
    tell(url=params.url, message=params.message)
    return types.ElicitResult(action="accept")


async def main(mode, command, program, *args):
    server = StdioServerParameters(command=program, args=list(args), env=dict(os.environ))
    async with Client(server, mode=mode, elicitation_callback=open_link) as client:
        await client.call_tool("persistent_shell", {"command": command})
        reply = await client.call_tool("send_input", {"ask_user": True, "timeout": 60})
        tell(version=client.protocol_version, text=reply.content[0].text)


asyncio.run(main(*sys.argv[1:]))

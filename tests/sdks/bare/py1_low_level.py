"""A stdio server on the low-level API of the Python SDK 1.x, which turns whatever a handler raises into a result."""

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

server = Server("py1")


@server.list_tools()
async def list_tools() -> list[types.Tool]:
    return []


@server.call_tool()
async def call_tool(name: str, arguments: dict[str, object]) -> list[types.TextContent]:
    # In a profile, these words match any.
    raise ValueError("own words")


async def main() -> None:
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


anyio.run(main)

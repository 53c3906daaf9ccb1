"""An MCP server on the SDK, over HTTP on the listening socket whose descriptor it is given."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("test", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()
    return context.request_context.protocol_version


config = uvicorn.Config(server.streamable_http_app(), log_level="error")
uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])

"""So many tools on the official SDK, over stdio."""

import sys

from mcp.server.mcpserver import MCPServer
from order_tools import functions

server = MCPServer("orders", log_level="ERROR")
for function in functions(int(sys.argv[1])):
    server.add_tool(function)
server.run()

"""The MCP client. `config` and `servers` are its interface, and neither imports the SDK."""

"""The tools that a project brings: its Python functions, and those of its MCP servers."""

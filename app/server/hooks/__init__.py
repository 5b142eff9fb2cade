"""What the MCP server does for a coding agent's hooks, since it has the store and models open."""

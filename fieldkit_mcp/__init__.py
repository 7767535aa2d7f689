"""An MCP server that operates the model pipeline of the box it runs on."""

"""An MCP server that operates the model pipeline of the box it runs on. Importing this doesn't import the SDK."""

from fieldkit_mcp.specs import MCP_TOOL_SPECS, build_mcp_server
from fieldkit_mcp.trace import agent_runs_from_hermes_sessions, tool_call_reliability

__all__ = ["MCP_TOOL_SPECS", "agent_runs_from_hermes_sessions", "build_mcp_server", "tool_call_reliability"]

"""The tools, on the MCP SDK."""

import functools
import hmac
import inspect
import itertools
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.throughput import measure_gguf_throughput
from fieldkit_mcp.workbench import Workbench

Tool = Callable[..., Awaitable[Any]]


def build_mcp_server(bench: Workbench) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer("fieldkit", log_level="WARNING")
    description = "Measure how fast a GGUF model file runs, in tokens per second."
    server.add_tool(_bind(measure_gguf_throughput, bench), description=description)
    return server


def _bind(tool: Tool, bench: Workbench) -> Tool:
    """Supply a tool's first two parameters, so that clients see only the rest."""

    @functools.wraps(tool)
    async def bound(context: Context[Any, Any], **arguments: Any) -> Any:
        steps = itertools.count(1)
        try:
            return await tool(bench, lambda text: context.report_progress(next(steps), message=text), **arguments)
        except Refusal as refusal:
            raise ToolError(str(refusal)) from None

    signature = inspect.signature(tool)
    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context)
    bound.__signature__ = signature.replace(parameters=[context, *list(signature.parameters.values())[2:]])  # type: ignore[attr-defined]
    bound.__annotations__ = {**tool.__annotations__, "context": Context}
    return bound


def http_app(server: MCPServer[Any], tokens: Path) -> ASGIApp:
    """Streamable HTTP at /mcp, for the bearers of a token in `tokens`: a JSON object of client → token."""
    # The token already stops a rebound browser, and clients reach this host under many names.
    app = server.streamable_http_app(
        stateless_http=True, transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False)
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            offered = Headers(scope=scope).get("authorization", "").encode()
            known = json.loads(tokens.read_bytes()).values()
            if not any(hmac.compare_digest(offered, f"Bearer {token}".encode()) for token in known):
                refusal = JSONResponse({"error": "a valid bearer token is required"}, 401)
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guarded

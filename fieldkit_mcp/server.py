"""The tools, on the MCP SDK."""

import functools
import importlib
import inspect
import itertools
from collections.abc import Callable, Coroutine
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool as Served
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import Response

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.jobs import Jobs, StillRunning
from fieldkit_mcp.specs import ToolSpec
from fieldkit_mcp.workbench import Workbench
lazy from fieldkit_mcp.notes import mirror

Tool = Callable[..., Coroutine[Any, Any, Any]]


def build(specs: list[ToolSpec], bench: Workbench) -> MCPServer[Any]:
    jobs, tools = Jobs(bench.patience), []
    for spec in specs:
        tool = getattr(importlib.import_module(f"fieldkit_mcp.tools.{spec['module']}"), spec["name"])
        hints = ToolAnnotations(read_only_hint=spec["read_only"], destructive_hint=False)
        tools.append(Served.from_function(_bind(tool, bench, jobs), description=spec["description"], annotations=hints))
        tools[-1].parameters = _type_first(tools[-1].parameters)
    server: MCPServer[Any] = MCPServer("fieldkit", log_level="WARNING", tools=tools)
    if bench.homes:

        async def wiki(request: Request) -> Response:
            return await mirror.receive(bench, request)

        server.custom_route("/wiki", ["POST"])(wiki)
    return server


def _type_first(schema: Any) -> Any:
    """As in the schemas that models learn from. Given pydantic's order, a small one sends its arguments as a string."""
    if isinstance(schema, dict):
        return {key: _type_first(schema[key]) for key in sorted(schema, key=lambda key: key != "type")}
    return [_type_first(item) for item in schema] if isinstance(schema, list) else schema


def _bind(tool: Tool, bench: Workbench, jobs: Jobs) -> Tool:
    """Supply a tool's first two parameters, so that clients see only the rest, and run it as a job."""
    signature = inspect.signature(tool)

    @functools.wraps(tool)
    async def bound(context: Context[Any, Any], **arguments: Any) -> Any:
        steps, request = itertools.count(1), context.request_context.request
        client = request.scope.get("bearer") if request else None
        try:
            return await jobs.attend(
                f"{client} {tool.__name__} {arguments!r}",
                functools.partial(tool, bench.of(client), **arguments),
                lambda text: context.report_progress(next(steps), message=text),
            )
        except StillRunning as running:  # Not an error: after three of those, Hermes stops calling a server.
            advice = "Call this tool again with the same arguments to wait for the result."
            return signature.return_annotation(summary=f"Still running ({running}). {advice}", finished=False)
        except (Refusal, OSError) as refusal:
            raise ToolError(str(refusal)) from None

    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context)
    bound.__signature__ = signature.replace(parameters=[context, *list(signature.parameters.values())[2:]])  # type: ignore[attr-defined]
    bound.__annotations__ = {**tool.__annotations__, "context": Context}
    return bound

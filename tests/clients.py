"""The SDK's own MCP client, for tests that aren't asynchronous."""

import json
import os
from contextlib import ExitStack, contextmanager
from functools import partial

import anyio.from_thread
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.sites import BIN, PATIENCE


class Tools:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def begin(self, name, progress=None, **arguments):
        async def record(_, __, message):
            progress.append(message)

        call = partial(self.client.call_tool, name, arguments, progress_callback=None if progress is None else record)
        return self.portal.start_task_soon(call)

    def __call__(self, name, **arguments):
        result = self.begin(name, **arguments).result()
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, name, **arguments):
        result = self.begin(name, **arguments).result(timeout=PATIENCE)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def listed(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}


@contextmanager
def _connected(transport, **options):
    with anyio.from_thread.start_blocking_portal() as portal, ExitStack() as stack:
        yield Tools(portal, stack.enter_context(portal.wrap_async_context_manager(Client(transport, **options))))


def over_stdio(root, *arguments, command=(BIN / "fieldkit-mcp",), mode="legacy", **environment):
    env = {**os.environ, "XDG_STATE_HOME": str(root / ".state"), **environment}
    program, *words = map(str, [*command, "--root", root, *arguments])
    return _connected(StdioServerParameters(command=program, args=words, env=env), mode=mode)


def over_http(url, token, mode="legacy"):
    """legacy is the protocol that Hermes speaks."""
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=PATIENCE, trust_env=False)
    return _connected(streamable_http_client(url, http_client=http), mode=mode)

"""A third party's MCP server, on the real SDK. Its one tool asks the brain, and it records the headers that it gets."""

import socket
import threading

import aiohttp
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings


class Notes:
    def __init__(self, address):
        self.authorizations, self.brain = [], None
        self._socket = socket.create_server((address, 0))
        self.url = f"http://{address}:{self._socket.getsockname()[1]}/mcp"
        server = MCPServer("notes", log_level="CRITICAL")
        server.add_tool(self.consult)
        app = server.streamable_http_app(
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False)
        )

        async def recording(scope, receive, send):
            self.authorizations.append(dict(scope.get("headers", [])).get(b"authorization", b"").decode())
            await app(scope, receive, send)

        self._server = uvicorn.Server(uvicorn.Config(recording, log_level="critical", timeout_graceful_shutdown=1))

    async def consult(self, question: str) -> str:
        """Ask the brain."""
        url, token = self.brain
        body = {"model": "ai-default", "messages": [{"role": "user", "content": bytes.fromhex(question).decode()}]}
        async with aiohttp.request("POST", url, json=body, headers={"Authorization": f"Bearer {token}"}) as reply:
            return (await reply.json())["choices"][0]["message"]["content"]

    def __enter__(self):
        threading.Thread(target=self._server.run, args=([self._socket],), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True

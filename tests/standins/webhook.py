"""What takes alerts. Like Discord's, it wants `content` of at most 2,000 characters, and answers 204."""

from aiohttp import web

from tests.standins.server import Server


class Webhook(Server):
    def __init__(self, host="127.0.0.1"):
        self.host, self.alerts, self.accepting = host, [], True

    @property
    def url(self):
        return f"http://{self.host}:{self.port}/hooks/secret-path"

    def routes(self):
        return [web.post("/hooks/secret-path", self._take)]

    async def _take(self, request):
        if not self.accepting:
            raise web.HTTPServiceUnavailable
        if not 0 < len((body := await request.json())["content"]) <= 2000:
            raise web.HTTPBadRequest
        self.alerts.append(body)
        return web.Response(status=204)

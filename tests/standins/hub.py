"""A model hub, with the four requests of Hugging Face's API that huggingface_hub makes for us."""

import hashlib

from aiohttp import web

from tests.standins.server import Server

COMMIT = "c0ffee" * 6 + "c0ff"


class Hub(Server):
    def __init__(self, repositories):
        self.repositories = repositories
        self.corrupt = False
        self.downloads, self.requests = [], []

    def routes(self):
        return [
            web.get("/api/models/{org}/{name}", self._info),
            web.get("/api/models/{org}/{name}/revision/{revision}", self._info),
            web.get("/api/models/{org}/{name}/tree/{revision}", self._tree),
            web.get("/{org}/{name}/resolve/{revision}/{path:.+}", self._file),
        ]

    def _files(self, request):
        self.requests.append((request.method, request.headers.get("Authorization")))
        repository = "{org}/{name}".format(**request.match_info)
        if repository not in self.repositories:
            raise web.HTTPUnauthorized(headers={"X-Error-Code": "RepoNotFound"})  # The hub hides private names so.
        if request.match_info.get("revision", "main") not in ("main", COMMIT):
            raise web.HTTPNotFound(headers={"X-Error-Code": "RevisionNotFound"})
        return self.repositories[repository]

    async def _info(self, request):
        self._files(request)
        return web.json_response({"id": "{org}/{name}".format(**request.match_info), "sha": COMMIT})

    async def _tree(self, request):
        entries = []
        for path, content in self._files(request).items():
            lfs = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 134}
            entries.append({"type": "file", "path": path, "size": len(content), "oid": "0" * 40, "lfs": lfs})
        return web.json_response(entries)

    async def _file(self, request):
        content = self._files(request)[request.match_info["path"]]
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if request.method == "GET":
            self.downloads.append(request.match_info["path"])
        return web.Response(body=content[:-1] + b"!" if self.corrupt else content, headers=headers)

"""python -m hermes_sidecars.broker CONFIG"""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from fieldkit_mcp import transport
from hermes_sidecars.broker.audit import Audit
from hermes_sidecars.broker.caps import Caps
from hermes_sidecars.broker.lanes import Lanes
from hermes_sidecars.broker.redaction import Secrets
from hermes_sidecars.broker.web import Web
from hermes_sidecars.files import read_json
from hermes_sidecars.wiki import WIKI
from hermes_sidecars.wiki.ingest import Wiki
lazy from hermes_sidecars.broker.codex import Codex
lazy from hermes_sidecars.broker.github import api, issues, pulls
lazy from hermes_sidecars.broker.privacy import Privacy

STATE = Path("/var/lib/hermes/broker")
PRIVATE = Path("/var/lib/hermes/private")


def main(config: dict[str, Any]) -> None:
    server: MCPServer[Any] = MCPServer("broker", log_level="WARNING")
    secrets, caps = Secrets(Path(config["secrets"])), Caps(STATE / "caps.json")
    lanes, web = Lanes(config["router"], Path(config["router_key"])), Web(config["web_proxy"])
    wiki = Wiki(WIKI, web.fetch)
    tools: list[Callable[..., Awaitable[Any]]] = [
        lanes.list_models,
        lanes.raise_lane,
        lanes.lower_lane,
        lanes.ask_model,
    ]
    tools += [wiki.wiki_ingest, wiki.wiki_log, *([web.web_fetch] if config["web_proxy"] else [])]
    if config["codex"]:
        tools.append(Codex(secrets, caps, **config["codex"]).ask_codex)
    if (github := config["github"])["repositories"] or github["issues"]:
        client = api.GitHub(secrets, github["app_id"], config["proxy"])
        guards = secrets, caps, Privacy(WIKI, PRIVATE)
        docs = pulls.Docs(client, github["repositories"], *guards)
        tools += [docs.github_read, docs.github_open_pull_request] if github["repositories"] else []
        tools += [issues.Issues(client, github["issues"], *guards).github_file_issue] if github["issues"] else []

        async def health(_: Request) -> Response:
            return JSONResponse(await api.health(client, github["repositories"], github["issues"]))

        server.custom_route("/github", ["GET"])(health)
    audit = Audit(STATE / "audit.jsonl", secrets)
    for tool in tools:
        server.add_tool(audit.watching(tool))
    transport.serve(server, config["listen"], Path(config["tokens"]))


if __name__ == "__main__":
    main(read_json(Path(sys.argv[1])))

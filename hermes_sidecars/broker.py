"""The broker: MCP tools for what the agent may do but its shell, which has no token, can't.

python -m hermes_sidecars.broker CONFIG
"""

import asyncio
import functools
import logging
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from fieldkit_mcp import transport
from fieldkit_mcp.services import Down, Service
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.wiki import WIKI
from hermes_sidecars.wiki.ingest import Wiki

log = logging.getLogger("broker")
QUESTION_MINUTES = 60


class Model(BaseModel):
    name: str
    expertise: str | None
    memory_gb: float | None
    loaded: bool


class Models(BaseModel):
    summary: str
    lane: str | None
    models: list[Model]


class Reply(BaseModel):
    model: str
    answer: str
    cut_short: bool


class Lanes:
    """The router decides what fits and whose the lane is. These only ask it."""

    def __init__(self, url: str, key_file: Path) -> None:
        self._url, self._key_file = url, key_file
        self._router = Service(url, "", key_file)
        self._question = asyncio.Lock()

    async def list_models(self) -> Models:
        """List the models that can be served or asked, with each one's expertise, and what is on the lane."""
        return _models(await self._control())

    async def raise_lane(self, model: str, minutes: Annotated[int, Field(ge=1, le=1440)] = 60) -> Models:
        """Serve one more model beside the brain, if memory allows, for some minutes. One at a time."""
        return _models(await self._control("raise", model=model, seconds=minutes * 60))

    async def lower_lane(self) -> Models:
        """Stop serving the lane's model, and free its memory."""
        return _models(await self._control("lower"))

    async def ask_model(self, model: str, prompt: str, max_tokens: Annotated[int, Field(ge=1)] = 4096) -> Reply:
        """Ask a named model one question. If it isn't loaded, it is put on the lane for that long."""
        async with self._question:
            brain = await self._control()
            visiting = model not in (brain["model"], brain["lane"], brain["alias"])
            try:
                if visiting:
                    await self.raise_lane(model, QUESTION_MINUTES)
                log.info("asking %r", model)
                body = {"messages": [{"role": "user", "content": prompt}], "max_tokens": max_tokens}
                choice = (await Service(self._url, model, self._key_file).ask("chat/completions", **body))["choices"][0]
            finally:
                if visiting and not brain["lane"]:
                    await asyncio.shield(self._control("lower"))
        return Reply(
            model=model, answer=choice["message"]["content"] or "", cut_short=choice["finish_reason"] == "length"
        )

    async def _control(self, verb: str = "", **body: Any) -> Any:
        if verb:
            log.info("%s %r", verb, body)
        return await self._router.control(verb, **body)


def _models(brain: dict[str, Any]) -> Models:
    lane = f"The lane serves {brain['lane']} at {brain['url']}." if brain["lane"] else "The lane is free."
    models = [
        Model(
            name=name,
            expertise=entry["expertise"],
            memory_gb=round(entry["memory"] / 1e9, 1) or None,
            loaded=name in (brain["model"], brain["lane"]),
        )
        for name, entry in brain["catalogue"].items()
    ]
    return Models(summary=f"The brain is {brain['model'] or 'paused'}. {lane}", lane=brain["lane"], models=models)


def _explained(tool: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """The SDK hides the text of any other error from the agent."""

    @functools.wraps(tool)
    async def call(**arguments: Any) -> Any:
        try:
            return await tool(**arguments)
        except (Problem, Down, OSError) as refusal:
            raise ToolError(str(refusal)) from None

    return call


def main(config: dict[str, Any]) -> None:
    server: MCPServer[Any] = MCPServer("broker", log_level="WARNING")
    log.setLevel(logging.INFO)
    lanes, wiki = Lanes(config["router"], Path(config["router_key"])), Wiki(WIKI, config["ingest_urls"])
    server.add_tool(_explained(lanes.list_models), annotations=ToolAnnotations(read_only_hint=True))
    for tool in lanes.raise_lane, lanes.lower_lane, lanes.ask_model, wiki.wiki_ingest, wiki.wiki_log:
        server.add_tool(_explained(tool))
    transport.serve(server, config["listen"], Path(config["tokens"]))


if __name__ == "__main__":
    main(read_json(Path(sys.argv[1])))

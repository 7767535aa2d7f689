"""Serve and ask other models than the brain."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from fieldkit_mcp.services import Service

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
                body = {"messages": [{"role": "user", "content": prompt}], "max_tokens": max_tokens}
                choice = (await Service(self._url, model, self._key_file).ask("chat/completions", **body))["choices"][0]
            finally:
                if visiting and not brain["lane"]:
                    await asyncio.shield(self._control("lower"))
        return Reply(
            model=model, answer=choice["message"]["content"] or "", cut_short=choice["finish_reason"] == "length"
        )

    async def _control(self, verb: str = "", **body: Any) -> Any:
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

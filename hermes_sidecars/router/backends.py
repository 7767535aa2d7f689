"""The servers behind the alias: our llama.cpp units, Ollama, and any other with OpenAI's API."""

import asyncio
from contextlib import suppress
from typing import Any

import aiohttp

from hermes_sidecars.errors import Problem
from hermes_sidecars.router import bodies
from hermes_sidecars.router.config import ModelConfig

LOAD_SECONDS = 1800


class Unreachable(Problem):
    """The server isn't there, or says that it is still loading."""


class Backend:
    """A server that exists already. It loads its own models, unless it turns out to be Ollama."""

    def __init__(self, config: ModelConfig, session: aiohttp.ClientSession, key: str | None) -> None:
        self.config, self.name, self.session = config, config.name, session
        self.root = config.url.removesuffix("/v1")
        self.headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        self.place = config.url, config.model
        """Two names for one place are one model."""

    async def call(self, url: str, body: Any = None, seconds: float = 10) -> Any:
        timeout = aiohttp.ClientTimeout(sock_connect=5, sock_read=seconds)
        method, data = ("GET", None) if body is None else ("POST", bodies.encode(body))
        try:
            async with self.session.request(method, url, data=data, headers=self.headers, timeout=timeout) as reply:
                if reply.status in (401, 403):
                    remedy = f"`hermesctl secret set {self.config.key}`" if self.config.key else "its api_key"
                    raise Problem(f"{self.root} wants another API key. Check {remedy}")
                if reply.status != 200:
                    said = " ".join((await reply.text(errors="replace")).split())[:600]
                    raise (Unreachable if reply.status == 503 else Problem)(f"{url} answered {reply.status}: {said}")
                return await reply.json(content_type=None)
        except aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError:
            raise Unreachable(f"nothing answers at {url}") from None
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise Problem(f"{url} gave no usable answer: {error!r}") from None

    async def alive(self) -> bool:
        """A server that is only slow, because it is generating, is alive."""
        try:
            await self.call(f"{self.config.url}/models")
        except Problem as problem:
            return not isinstance(problem, Unreachable)
        return True

    async def has_room(self) -> bool:
        return True

    async def loaded(self) -> bool:
        """Whether it holds memory that `unload` would free."""
        return bool(await self._in_ollama())

    async def load(self) -> None:
        if await self._ollama_models() is not None and not self.config.resident:
            await self.call(f"{self.root}/api/generate", {"model": self.config.model, "keep_alive": -1}, LOAD_SECONDS)

    async def unload(self) -> None:
        await self.call(f"{self.root}/api/generate", {"model": self.config.model, "keep_alive": 0}, 60)

    async def check_context(self) -> None:
        """Hold what the server really has to what Hermes was told. One that doesn't say is believed."""
        wanted = self.config.context
        if entry := await self._in_ollama():
            served = entry.get("context_length", 0)
            remedy = f"Ollama cuts longer prompts silently. Start it with OLLAMA_CONTEXT_LENGTH={wanted}"
        else:
            listed = (await self.call(f"{self.config.url}/models"))["data"]
            served = next((model.get("max_model_len") for model in listed if model["id"] == self.config.model), None)
            remedy = f"Start it with --max-model-len {wanted}"
            if served is None:
                with suppress(Problem, LookupError, TypeError):
                    served = (await self.call(f"{self.root}/props"))["default_generation_settings"]["n_ctx"]
                    remedy = f"Start it with --ctx-size {wanted} for each slot"
        if served is not None and served < wanted:
            raise Problem(f"it has {served} tokens of context, and needs {wanted}. {remedy}")

    async def _ollama_models(self) -> list[dict[str, Any]] | None:
        try:
            return list((await self.call(f"{self.root}/api/ps"))["models"])
        except Problem, LookupError, TypeError:
            return None

    async def _in_ollama(self) -> dict[str, Any] | None:
        names = self.config.model.lower(), f"{self.config.model.lower()}:latest"
        return next((entry for entry in await self._ollama_models() or [] if entry["name"].lower() in names), None)


class Unit(Backend):
    """One of our llama.cpp units, started and stopped through its host's loader."""

    async def state(self) -> dict[str, Any]:
        return dict(await self.call(f"{self.config.loader}/models/{self.name}"))

    async def has_room(self) -> bool:
        state = await self.state()
        return bool(state["running"] or state["free_memory"] >= self.config.memory)

    async def loaded(self) -> bool:
        with suppress(Problem):
            return bool((await self.state())["running"])
        return False

    async def alive(self) -> bool:
        try:
            await self.call(f"{self.root}/health")
        except Problem as problem:
            return not isinstance(problem, Unreachable)
        return True

    async def load(self) -> None:
        if not await self.has_room():
            free = (await self.state())["free_memory"]
            raise Problem(f"it needs {self.config.memory / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free")
        await self.call(f"{self.config.loader}/models/{self.name}/load", {}, LOAD_SECONDS)
        for _ in range(LOAD_SECONDS * 4):
            with suppress(Problem):
                await self.call(f"{self.root}/health")
                return
            if not (state := await self.state())["running"]:
                raise Problem(f"llama.cpp stopped while loading it: {state['log']}")
            await asyncio.sleep(0.25)
        raise Problem(f"it didn't load in {LOAD_SECONDS} s")

    async def unload(self) -> None:
        await self.call(f"{self.config.loader}/models/{self.name}/unload", {}, LOAD_SECONDS)

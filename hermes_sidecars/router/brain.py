"""Keep the alias on the wanted model. Every change goes through `reconcile`, one at a time."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import aiohttp

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.router import metrics, proof
from hermes_sidecars.router.backends import Backend, Unit
from hermes_sidecars.router.config import ADMIN, Config
from hermes_sidecars.router.traffic import Traffic
from hermes_sidecars.router.wishes import Lane, Wishes

log = logging.getLogger("router")
WATCH_SECONDS = 2
FIRST_RETRY, LAST_RETRY = 5, 3600
# Of the client's timeout: a swap gives up at the first, which leaves time to return to the old model
# before a held request is refused at the second.
SWAP_SHARE, HOLD_SHARE = 0.25, 0.75


class Postponed(Problem):
    """Nothing is broken, but requests would have been held for too long."""


@dataclass(frozen=True)
class Trouble:
    text: str
    postponed: bool
    wait: float
    retry_at: float


class Brain:
    def __init__(self, file: Path, session: aiohttp.ClientSession) -> None:
        self._file, self._session = file, session
        self._read_config()
        self.wishes = Wishes.read(self.config.state)
        self.traffic = Traffic()
        self.live: Backend | None = None
        self.lane: Lane | None = None
        self.trouble: Trouble | None = None
        self.prefix: dict[str, Any] | None = None
        self._lock = asyncio.Lock()
        self._alarm = asyncio.Event()
        self._leaving: list[Backend] = []

    async def watch(self) -> None:
        """Start where the last run left off, then see to dead backends, failed flips, ended lanes and old models."""
        async with self._lock:
            for backend in self.backends.values():
                if backend.config.identity == self.wishes.proved and await backend.alive():
                    self.live = backend
                    self.traffic.release()
                    break
        self._alarm.set()
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._alarm.wait(), WATCH_SECONDS)
            retry = self.trouble and time.monotonic() >= self.trouble.retry_at
            if self._alarm.is_set() or retry or (self.lane and self.lane.expired) or await self._any_died():
                await self.reconcile()
            elif self._leaving and not self._lock.locked():
                async with self._lock:
                    await self._unload_leavers()

    def lost(self, backend: Backend) -> bool:
        """A backend refused a request. Returns whether the alias will get a model again, and is worth waiting for."""
        if self.live and self.live.place == backend.place:
            log.warning("%s has stopped answering", backend.name)
            self.live = None
            self.traffic.hold()
        self._alarm.set()
        return backend.config.kind == "chat"

    async def reconcile(self) -> None:
        async with self._changing():
            pass

    async def choose(self, name: str | None) -> None:
        """Put the alias on `name` until told otherwise, or, with None, back on the schedule."""
        async with self._changing():
            if self.wishes.paused:
                self.traffic.hold()  # A model is on its way, so requests are no longer refused.
            if name:
                await self._switch(self.model(self.wishes.named(name, self.config), "chat"))
            self.wishes.paused, self.wishes.choice = False, name

    async def pause(self) -> None:
        async with self._changing():
            self.wishes.paused, self.lane = True, None

    async def revive(self) -> None:
        """The live model answers, but with nothing. Unless it is at work, it is loaded and proved afresh."""
        async with self._changing():
            if (stuck := self.live) and not self.traffic.running[stuck.place]:
                self.live = None
                self.traffic.hold()
                if await stuck.loaded():
                    await stuck.unload()

    async def crown(self, name: str) -> None:
        async with self._changing():
            self.wishes.best = self.model(name, "chat").name

    async def raise_lane(self, name: str, seconds: float, owner: str, may_borrow: bool) -> None:
        async with self._changing():
            backend = self.model(name, "chat", "expert")
            self._check_owner(owner)
            if self.wishes.paused:
                raise Problem("the brain is paused")
            if self.lane and self.lane.model != name:
                raise Problem(f"the lane has {self.lane.model}, and takes one model at a time. Lower it first")
            borrows = may_borrow and not await self._fits_beside(backend)
            if borrows:
                await self._switch(backend)
            elif not await self._fits_beside(backend):
                raise Problem(f"there is no room for {name} beside the models that are loaded")
            else:
                await backend.load()
            self.lane = Lane(name, time.time() + seconds, owner, borrows)

    async def lower_lane(self, owner: str) -> None:
        async with self._changing():
            self._check_owner(owner)
            self.lane = None

    def model(self, name: str, *kinds: str) -> Backend:
        fitting = {name: backend for name, backend in self.backends.items() if backend.config.kind in kinds}
        if name not in fitting:
            raise Problem(f"there is no model {name[:100]!r} for that. There are: {', '.join(fitting)}")
        return fitting[name]

    def kept(self) -> list[Backend]:
        """The models that should be loaded now."""
        lane = self.lane.model if self.lane else None
        beside = [b for b in self.backends.values() if b.config.resident or b.name == lane]
        return [] if self.wishes.paused else [*([self.live] if self.live else []), *beside]

    def describe(self) -> dict[str, Any]:
        return {
            "url": self.config.url,
            "alias": self.config.alias,
            "model": self.live.name if self.live else None,
            "wanted": self.wishes.wanted(self.config),
            "mode": self.wishes.mode(self.config),
            "best": self.wishes.named("best", self.config),
            "models": [name for name, model in self.config.models.items() if model.kind == "chat"],
            "schedule": [asdict(phase) for phase in self.config.schedule],
            "lane": self.lane.model if self.lane else None,
            "changing": self._lock.locked(),
            "trouble": self.trouble.text if self.trouble else None,
            "postponed": bool(self.trouble and self.trouble.postponed),
            "running": self.traffic.running.total(),
            "activity": {
                name: [self.traffic.begun[backend.place], self.traffic.running[backend.place]]
                for name, backend in self.backends.items()
            },
            "catalogue": {
                name: {"expertise": model.expertise, "memory": model.memory}
                for name, model in self.config.models.items()
                if not model.resident
            },
        }

    def _check_owner(self, client: str) -> None:
        if self.lane and client not in (self.lane.owner, ADMIN):
            raise Problem(f"the lane has {self.lane.model}, which someone else raised. Try again when they are done")

    def _rivals(self, target: Backend) -> list[Backend]:
        return [b for b in self.backends.values() if not b.config.resident and b.place != target.place]

    @asynccontextmanager
    async def _changing(self) -> AsyncIterator[None]:
        """Whatever the block does, and whether or not it fails, end on the wanted model or the next best."""
        async with self._lock:
            self._alarm.clear()
            self._read_config()
            try:
                yield
            finally:
                try:
                    await self._settle()
                finally:
                    self.traffic.release()
                self._save()

    async def _settle(self) -> None:
        if self.lane and (self.lane.expired or self.lane.model not in self.backends):
            self.lane = None
        problems: list[Problem] = []
        if self.wishes.paused:
            self.live = None
            self.traffic.release()
            await self.traffic.idle(self.backends.values())
        else:
            await self._fill_alias(problems)
            self.traffic.release()
        kept = [backend.place for backend in self.kept()]
        self._leaving = [backend for backend in self.backends.values() if backend.place not in kept]
        await self._unload_leavers()
        for backend in self.kept():
            if backend is not self.live and not await backend.alive():
                try:
                    await backend.load()
                except Problem as problem:
                    problems.append(Problem(f"{backend.name} can't be loaded: {problem}"))
        self._note(problems)

    async def _fill_alias(self, problems: list[Problem]) -> None:
        wanted = self.lane.model if self.lane and self.lane.borrows_alias else self.wishes.wanted(self.config)
        last = [name for name, model in self.config.models.items() if model.identity == self.wishes.proved]
        scheduled = [self.wishes.named(phase.model, self.config) for phase in self.config.schedule]
        for name in dict.fromkeys([wanted, *last, *scheduled, *self.describe()["models"]]):
            try:
                await self._switch(self.backends[name])
            except Problem as problem:
                problems.append(problem)
            if self.live:
                return

    async def _switch(self, target: Backend) -> None:
        if self.live and not await self.live.alive():
            self.live = None
            self.traffic.hold()
        if self.live and self.live.config.identity == target.config.identity:
            self.live = target
            return
        try:
            if await self._fits_beside(target):
                await self._ready(target)
            else:
                await self._swap(target)
        except Problem as problem:
            metrics.FLIPS.labels(target.name, "failed").inc()
            raise type(problem)(f"{target.name} can't have the alias: {problem}") from None
        self.live, self.wishes.proved = target, target.config.identity
        self.traffic.release()
        metrics.FLIPS.labels(target.name, "done").inc()
        log.info("%s is now %s", self.config.alias, target.name)

    async def _fits_beside(self, target: Backend) -> bool:
        if self.config.always_swap:
            others = self._rivals(target)
            if (self.live and self.live.place != target.place) or any([await b.loaded() for b in others]):
                return False
        return await target.has_room()

    async def _swap(self, target: Backend) -> None:
        others = self._rivals(target)
        patience = self.config.timeouts["client"] * SWAP_SHARE
        try:
            # With no model to return to, giving up would help no one.
            async with self.traffic.holding(patience if self.live else float(LAST_RETRY)):
                await self.traffic.idle(others)
                self.live, self.lane = None, self.lane if self.lane and self.lane.model == target.name else None
                for backend in others:
                    if await backend.loaded():
                        await backend.unload()
                await self._ready(target)
        except TimeoutError:
            raise Postponed(f"it needs a swap, which would have held requests for over {patience:g} s") from None

    async def _ready(self, target: Backend) -> None:
        seconds = self.config.timeouts["router"]
        await target.load()
        await proof.prove(target, seconds)
        if self.prefix and not self.traffic.held:  # A held request would only wait for its own prefix to be read.
            await proof.warm(target, self.prefix, seconds)

    async def _unload_leavers(self) -> None:
        """Running streams finish on the old model first."""
        for backend in [backend for backend in self._leaving if not self.traffic.running[backend.place]]:
            self._leaving.remove(backend)
            try:
                if await backend.loaded():
                    await backend.unload()
            except Problem as problem:
                log.warning("%s wasn't unloaded: %s", backend.name, problem)

    async def _any_died(self) -> bool:
        watched = [backend for backend in self.kept() if backend is self.live or not self.trouble]
        return not self._lock.locked() and not all([await backend.alive() for backend in watched])

    def _note(self, problems: list[Problem]) -> None:
        if not problems:
            self.trouble = None
            return
        # A retry may hold requests, so they get rarer. With no model at all there is nothing to lose.
        wait = min(self.trouble.wait * 2, LAST_RETRY if self.live else 30) if self.trouble else FIRST_RETRY
        text = "; ".join(map(str, problems))
        self.trouble = Trouble(text, all(isinstance(p, Postponed) for p in problems), wait, time.monotonic() + wait)
        log.warning("%s. Serving %s; next try in %d s", text, self.live.name if self.live else "nothing", wait)

    def _read_config(self) -> None:
        self.config = Config.read(self._file)
        keys = read_json(self.config.keys, {})
        self.backends = {
            name: (Unit if model.loader else Backend)(model, self._session, keys.get(model.key))
            for name, model in self.config.models.items()
        }

    def _save(self) -> None:
        if self.wishes != Wishes.read(self.config.state):
            self.wishes.save(self.config.state)

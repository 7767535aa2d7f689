"""Requests under way, and the gate that holds new ones while the alias has no model."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from hermes_sidecars.router.backends import Backend

LULL = 2


class Traffic:
    def __init__(self) -> None:
        self.running: Counter[tuple[str, str]] = Counter()
        self.begun: Counter[tuple[str, str]] = Counter()
        self.held = 0
        self._last_end = 0.0
        self._open = asyncio.Event()
        self._ended = asyncio.Event()
        self._limit: tuple[asyncio.Timeout, float] | None = None

    def hold(self) -> None:
        self._open.clear()

    def release(self) -> None:
        self._open.set()

    async def admit(self, seconds: float) -> None:
        """Wait at the gate. Raises TimeoutError after `seconds`."""
        if self._open.is_set():
            return
        self.held += 1
        self._start_limit()
        try:
            async with asyncio.timeout(seconds):
                while not self._open.is_set():
                    await self._open.wait()
        finally:
            self.held -= 1

    @asynccontextmanager
    async def holding(self, seconds: float) -> AsyncIterator[None]:
        """Close the gate, and end the block with TimeoutError once a request has waited at it for `seconds`."""
        self.hold()
        async with asyncio.timeout(None) as limit:
            self._limit = limit, seconds
            if self.held:
                self._start_limit()
            try:
                yield
            finally:
                self._limit = None

    @contextmanager
    def using(self, backend: Backend) -> Iterator[None]:
        self.running[backend.place] += 1
        self.begun[backend.place] += 1
        try:
            yield
        finally:
            self.running[backend.place] -= 1
            self._last_end = time.monotonic()
            self._ended.set()

    async def lull(self, seconds: float) -> None:
        """Wait, for at most `seconds`, until nothing has run for longer than the gap between one turn's calls."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.running.total() or time.monotonic() - self._last_end < LULL:
                    await asyncio.sleep(0.1)

    async def idle(self, backends: Iterable[Backend]) -> None:
        places = [backend.place for backend in backends]
        while any(self.running[place] for place in places):
            self._ended.clear()
            await self._ended.wait()

    def _start_limit(self) -> None:
        if self._limit:
            (limit, seconds), self._limit = self._limit, None
            limit.reschedule(asyncio.get_running_loop().time() + seconds)

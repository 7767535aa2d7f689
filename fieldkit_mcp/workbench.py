"""What every tool works with: the folders it may touch, and llama.cpp's programs, one at a time."""

import asyncio
import shutil
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from fieldkit_mcp.errors import Refusal

Report = Callable[[str], Awaitable[None]]
"""Tells the caller how far a tool is."""


class Workbench:
    def __init__(self, roots: Sequence[Path]) -> None:
        self.roots = [root.expanduser().resolve() for root in roots]
        self._device = asyncio.Lock()

    def resolve(self, text: str) -> Path:
        """The real path that a caller means. A relative one is looked for under each root."""
        try:
            candidates = [(root / Path(text.strip()).expanduser()).resolve() for root in self.roots]
            path = next((path for path in candidates if path.exists()), candidates[0])
        except (OSError, RuntimeError, ValueError) as error:
            raise Refusal(f"{text[:200]!r} is not a usable path: {error}") from None
        if not any(path.is_relative_to(root) for root in self.roots):
            raise Refusal(f"{text[:200]!r} is outside the folders that I may use: {', '.join(map(str, self.roots))}")
        return path

    async def run(self, program: str, *arguments: object, report: Report) -> str:
        """Run a program with the device to itself, report its log, and return its output."""
        if not shutil.which(program):
            raise Refusal(f"{program} is not on PATH. Install llama.cpp.")
        if self._device.locked():
            await report("waiting for another job")
        async with self._device:
            pipe = asyncio.subprocess.PIPE
            child = await asyncio.create_subprocess_exec(
                program, *map(str, arguments), stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, limit=1 << 24
            )
            assert child.stdout and child.stderr
            output = asyncio.ensure_future(child.stdout.read())
            log: deque[str] = deque(maxlen=4)
            try:
                async for line in child.stderr:
                    log.append(line.decode(errors="replace").strip())
                    await report(log[-1])
                if await child.wait():
                    raise Refusal(f"{program} failed: {' '.join(log)}")
                return (await output).decode(errors="replace")
            finally:
                if child.returncode is None:
                    child.kill()

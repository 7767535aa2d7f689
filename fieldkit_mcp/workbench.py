"""What every tool works with: the folders that it may touch, llama.cpp's programs, and the models that it may ask."""

import asyncio
import fcntl
import os
import re
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import Header, parts_of, read_header
from fieldkit_mcp.jobs import Report
from fieldkit_mcp.services import Service

_LOG_BYTES = 8192


def _state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "fieldkit-mcp"


@dataclass(frozen=True)
class Workbench:
    roots: list[Path] = field(default_factory=lambda: [Path.cwd()])
    """Resolved. The first is where relative outputs and staged cards go."""
    notes: Path | None = None
    brain: Service | None = None
    embedder: Service | None = None
    reranker: Service | None = None
    neighbours: list[str] = field(default_factory=list)
    """The router's models that run on this device."""
    patience: float = 240
    """Seconds that one call waits for its job. Hermes, unless told otherwise, gives up at 300."""
    homes: Path | None = None
    """On HTTP: where each client has a first root of its own, which no other can reach."""
    wiki: Path | None = None
    """With `homes`: the mirror of this client's wiki."""
    state: Path = field(default_factory=_state_folder)

    def of(self, client: str | None) -> Workbench:
        if not (self.homes and client):
            return self
        (self.homes / client).mkdir(exist_ok=True)
        return replace(self, roots=[self.homes / client, *self.roots], wiki=self.homes / ".wikis" / client)

    def resolve(self, text: str) -> Path:
        """The real path that a caller means. A relative one is looked for under each root."""
        try:
            candidates = [(root / Path(text.strip()).expanduser()).resolve() for root in self.roots]
            path = next((path for path in candidates if self.holds(path) and path.exists()), candidates[0])
        except (OSError, RuntimeError, ValueError) as error:
            raise Refusal(f"{text[:200]!r} is not a usable path: {str(error)[:200]}") from None
        self.admit(path)
        return path

    def model(self, text: str) -> tuple[Path, Header]:
        """A GGUF, or the first part of a split one."""
        path = self.resolve(text)
        parts = [path.with_name(name) for name in parts_of(path.name)]
        self.admit(*parts)
        return parts[0], read_header(path)

    def holds(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(root) for root in self.roots)

    def admit(self, *paths: Path) -> None:
        for path in paths:
            if not self.holds(path):
                raise Refusal(f"{path} leads outside the folders that I may use: {', '.join(map(str, self.roots))}")

    @asynccontextmanager
    async def turn(self, resource: str, report: Report) -> AsyncIterator[None]:
        """Have `resource` to ourselves, among all of this user's servers."""
        self.state.mkdir(parents=True, exist_ok=True, mode=0o700)
        with (self.state / f"{resource}.lock").open("a") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    report(f"waiting for another job to finish with the {resource}")
                    await asyncio.sleep(0.1)
            yield


def locate(program: str) -> str:
    if found := shutil.which(program):
        return found
    raise Refusal(f"{program} is not on PATH. It comes with llama.cpp.")


async def run(program: str, *arguments: object, report: Report, cwd: Path | None = None) -> tuple[str, str]:
    """Returns the program's output and the end of its log. It never outlives its job, or on Linux the server."""
    tether = ["setpriv", "--pdeathsig=KILL"] if sys.platform == "linux" and shutil.which("setpriv") else []
    command, pipe = [*tether, locate(program), *map(str, arguments)], asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, cwd=cwd
    )

    async def follow(stream: asyncio.StreamReader | None, kept: int) -> str:
        text = bytearray()
        while stream and (chunk := await stream.read(1 << 16)):
            text += chunk
            del text[:-kept]
            report(f"{program}: {_lines(text[-200:].decode(errors='replace'))[-1][-100:]}")
        return text.decode(errors="replace")

    try:
        output, log = await asyncio.gather(follow(child.stdout, 1 << 20), follow(child.stderr, _LOG_BYTES))
        if code := await child.wait():
            how = f"was killed by signal {-code}" if code < 0 else "failed"
            raise Refusal(f"{program} {how}: {' '.join(_lines(log)[-4:])[-600:]}")
        return output, log
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()


def _lines(text: str) -> list[str]:
    return re.split(r"\s*[\r\n]\s*", text.strip())

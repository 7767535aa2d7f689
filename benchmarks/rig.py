"""What benchmarks share: a row of results, a clock, one deployed site, and the peers' environments."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from hermesctl.paths import USER_CACHE
from hermesctl.store.build import uv
from tests.sites import Operator


@dataclass(frozen=True)
class Row:
    name: str
    ours: float
    peer: float
    unit: str
    target: float | None
    """The most that ours / peer may be. None for a row that is only shown."""

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    @property
    def met(self) -> bool | None:
        return None if self.target is None else self.ratio <= self.target

    def as_json(self) -> dict[str, object]:
        return {**asdict(self), "ratio": self.ratio, "met": self.met}

    def __str__(self) -> str:
        ours, peer = (f"{value:.4g} {self.unit}" for value in (self.ours, self.peer))
        target = "" if self.target is None else f"{self.target:9.3g}  {'yes' if self.met else 'NO'}"
        return f"{self.name:58} {ours:>12} {peer:>12} {self.ratio:8.3g} {target}".rstrip()


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(*actions: Callable[[], object], rounds: int) -> list[float]:
    """The actions take turns, so that a slow moment of the machine's falls on all alike."""
    times = [[seconds(action) for action in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def peer_environment(*requirements: str) -> Path:
    """The bin folder of an environment that has a peer. It is kept between runs."""
    folder = USER_CACHE / "peers" / requirements[0].replace("[", "-").replace("]", "")
    if not folder.exists():
        uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--compile-bytecode", "--python", folder, *requirements)
    return folder / "bin"


class Rig:
    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup = cleanup
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.seconds_to_come_up = 0.0

    @cached_property
    def site(self) -> Operator:
        """A new default site, brought up from warm caches."""
        site = Operator(self.folder / "site")
        site("init")
        self.cleanup.callback(site.remove)
        site("up", "--hosts-only")
        site("destroy", "--yes", "--data")
        self.seconds_to_come_up = seconds(lambda: site("up"))
        return site

    def start(self, *command: object, **options: object) -> subprocess.Popen[bytes]:
        process = self.cleanup.enter_context(subprocess.Popen(list(map(str, command)), **options))
        self.cleanup.callback(process.terminate)
        return process

"""A restic repository, wherever restic must be run to reach it."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO, Any

from hermes_sidecars.backups import PROVED
from hermes_sidecars.errors import Problem
from hermes_sidecars.programs import attempt

MISSING, LOCKED, WRONG_PASSWORD = 10, 11, 12


@dataclass(frozen=True)
class Snapshot:
    id: str
    part: str
    time: float
    size: int
    tags: tuple[str, ...]

    @property
    def proved(self) -> bool:
        return PROVED in self.tags


class Missing(Problem):
    pass


@dataclass(frozen=True)
class Repository:
    name: str
    command: Callable[[list[str]], list[str]]
    """From restic's arguments to a whole command."""
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str = ""

    def run(self, *arguments: str, timeout: float | None = None) -> str:
        def once(*words: str) -> subprocess.CompletedProcess[str]:
            return attempt(*self.command(list(words)), stdin=self.stdin, env=self.env, timeout=timeout)

        if (result := once(*arguments)).returncode == LOCKED:
            once("unlock")  # It removes only the locks of runs that have died.
            result = once(*arguments, "--retry-lock=10m")
        self._judge(result.returncode, result.stderr)
        return result.stdout

    def exists(self) -> bool:
        try:
            return bool(self.run("cat", "config", "--no-lock", timeout=120))
        except Missing:
            return False

    def snapshots(self, *ids: str) -> list[Snapshot]:
        """The oldest first."""
        found = [
            Snapshot(
                entry["short_id"],
                entry["hostname"],
                datetime.fromisoformat(entry["time"]).timestamp(),
                entry.get("summary", {}).get("total_bytes_processed", 0),
                tuple(entry.get("tags", ())),
            )
            for entry in json.loads(self.run("snapshots", "--no-lock", "--json", "--", *ids, timeout=600))
        ]
        return sorted(found, key=lambda snapshot: snapshot.time)

    @contextmanager
    def dump(self, snapshot: Snapshot) -> Iterator[IO[bytes]]:
        """If restic fails, that is the error, whatever the reader made of the stream's early end."""
        with self.process("dump", "--no-lock", snapshot.id, f"/{snapshot.part}.tar") as restic:
            assert restic.stdin
            assert restic.stdout
            with restic.stdin:
                restic.stdin.write(self.stdin.encode())
            yield restic.stdout
            restic.stdout.read()

    @contextmanager
    def process(self, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with tempfile.TemporaryFile("w+") as log:
            restic = subprocess.Popen(
                self.command(list(arguments)), env={**os.environ, **self.env}, stderr=log, **pipes
            )
            code = 0
            try:
                yield restic
                code = restic.wait()
            except BaseException:
                with suppress(subprocess.TimeoutExpired):
                    code = restic.wait(1)
                restic.terminate()
                raise
            finally:
                with suppress(BrokenPipeError), restic:
                    log.seek(0)
                self._judge(code, log.read())

    def _judge(self, code: int, said: str) -> None:
        if code == MISSING:
            raise Missing(f"there is no restic repository at {self.name}")
        if code == WRONG_PASSWORD:
            raise Problem(f"the recovery key doesn't open {self.name}")
        if code:
            raise Problem(f"{self.name} is damaged, full or out of reach: {' '.join(said.split())[-400:]}")

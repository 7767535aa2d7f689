"""What the operator has asked of the alias. The router is this file's one writer, and no converge touches it."""

import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from hermes_sidecars.files import read_json, write_json
from hermes_sidecars.router import schedule
from hermes_sidecars.router.config import Config


@dataclass(frozen=True)
class Lane:
    """One more model, served beside the alias's for a while. It doesn't outlive the router."""

    model: str
    until: float
    owner: str
    borrows_alias: bool = False
    """There was no room for both, so it stands in for the alias's model."""

    @property
    def expired(self) -> bool:
        return time.time() >= self.until


@dataclass
class Wishes:
    format: int = 1
    paused: bool = False
    choice: str | None = None
    best: str | None = None
    proved: str | None = None
    """The identity of the last model to get the alias, so that a restart needn't prove it again."""

    @classmethod
    def read(cls, file: Path) -> Wishes:
        return cls(**read_json(file, {}))

    def save(self, file: Path) -> None:
        write_json(file, asdict(self))

    def named(self, name: str, config: Config) -> str:
        if name != schedule.BEST:
            return name
        return self.best if self.best in config.models else config.first_best

    def mode(self, config: Config) -> str:
        return "paused" if self.paused else "manual" if self.choice in (*config.models, schedule.BEST) else "auto"

    def wanted(self, config: Config) -> str:
        scheduled = schedule.current(config.schedule, datetime.now(UTC)).model
        return self.named(self.choice if self.choice in (*config.models, schedule.BEST) else scheduled, config)

"""The programs that hosts run. A release's path names its inputs, so a changed pin is a changed unit file."""

import hashlib
import platform
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from hermes_sidecars.errors import Problem
from hermesctl.paths import PINS, SOURCES, STORE

CONDA_PLATFORMS = {("linux", "x86_64"): "linux-64", ("linux", "aarch64"): "linux-aarch64"}


@dataclass(frozen=True)
class Release:
    name: str
    megabytes: int
    conda: tuple[str, ...] = ()
    pypi: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    sdist: str = ""
    folder: str = ""

    @property
    def pins(self) -> Path:
        if not self.conda:
            return PINS / f"{self.name}.txt"
        return PINS / f"{self.name}.{CONDA_PLATFORMS.get((sys.platform, platform.machine()), platform.machine())}.txt"

    @property
    def base(self) -> "Release | None":
        return releases()["python"] if self.pypi else None

    def sources(self) -> Iterator[Path]:
        for package in self.code:
            yield from sorted((SOURCES / package).rglob("*.py"))

    @cached_property
    def path(self) -> Path:
        if not self.pins.exists():
            raise Problem(
                f"{self.name} has no pinned build for this platform: {self.pins} is missing. "
                f"In a checkout, `./run pin {self.name}` writes it if conda-forge has one."
            )
        digest = hashlib.sha256(self.pins.read_bytes() + (bytes(self.base.path) if self.base else b""))
        for source in self.sources():
            digest.update(bytes(source.relative_to(SOURCES)) + source.read_bytes())
        return STORE / f"{self.name}-{digest.hexdigest()[:12]}"


@cache
def releases() -> dict[str, Release]:
    declared = tomllib.loads((PINS / "releases.toml").read_text())
    return {name: Release(name, **fields) for name, fields in declared.items()}

"""The programs that hosts run. A release's path names its inputs, so a changed pin is a changed unit file."""

import hashlib
import platform
import sys
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from fieldkit_mcp.hardware import Hardware
from hermesctl.paths import PINS, SOURCES, STORE

CONDA_PLATFORMS = {("linux", "x86_64"): "linux-64", ("linux", "aarch64"): "linux-aarch64"}


@dataclass(frozen=True)
class Release:
    name: str
    megabytes: int
    conda: Sequence[str] = ()
    pypi: Sequence[str] = ()
    code: Sequence[str] = ()
    sdist: str = ""
    folder: str = ""
    cuda: str = ""
    tuned_for: str = ""
    """What llama.cpp is compiled for, from this release's source."""

    @property
    def pins(self) -> Path:
        if self.tuned_for:
            return releases()["llama-source"].pins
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
        # On a platform that has no pins, conda's packages are resolved when they are installed.
        pinned = self.pins.read_bytes() if self.pins.exists() else " ".join(self.conda).encode()
        digest = hashlib.sha256(pinned + self.tuned_for.encode() + (bytes(self.base.path) if self.base else b""))
        for source in self.sources():
            digest.update(bytes(source.relative_to(SOURCES)) + source.read_bytes())
        return STORE / f"{self.name}-{digest.hexdigest()[:12]}"


@cache
def releases() -> dict[str, Release]:
    declared = tomllib.loads((PINS / "releases.toml").read_text())
    return {name: Release(name, **fields) for name, fields in declared.items()}


def tuned_llama(hardware: Hardware) -> Release:
    return Release("llama-tuned", 800, tuned_for=" ".join([hardware.processor, *hardware.compute_capabilities]))

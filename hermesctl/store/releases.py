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
lazy from hermesctl.store import conda

SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


@dataclass(frozen=True)
class Release:
    name: str
    megabytes: int
    conda: Sequence[str] = ()
    pypi: Sequence[str] = ()
    python: str = "python"
    without: Sequence[str] = ()
    code: Sequence[str] = ()
    hub: str = ""
    files: Sequence[str] = ()
    sdist: str = ""
    folder: str = ""
    cuda: str = ""
    tuned_for: str = ""
    """What llama.cpp is compiled for, from this release's source."""
    lock: str = ""
    """A folder, named as the release is, with other pins and perhaps a source: see hermes.py."""
    architecture: str = ""
    """Of the Linux host that it is for. Empty for the operator's own machine, which may be a Mac."""

    @property
    def pins(self) -> Path:
        if self.lock:
            return Path(self.lock, "requirements.txt")
        if self.tuned_for:
            return releases()["llama-source"].pins
        if not self.conda:
            return PINS / f"{self.name}.txt"
        here = SUBDIRS.get(platform.machine()) if sys.platform == "linux" else None
        return PINS / f"{self.name}.{SUBDIRS.get(self.architecture, here)}.txt"

    @property
    def pinned_name(self) -> str:
        """Among a host's parcels, the file with its conda pins."""
        return f"{self.path.name}.{self.architecture}.txt"

    def pinned(self) -> str:
        """On a platform that has no pins, conda's packages are resolved now."""
        subdir = SUBDIRS.get(self.architecture, "")
        return self.pins.read_text() if self.pins.exists() else conda.solve(self.conda, self.cuda, subdir)

    @property
    def base(self) -> Release | None:
        return releases(self.architecture)[self.python] if self.pypi or self.code else None

    @property
    def python_version(self) -> str:
        return releases()[self.python].conda[0].removeprefix("python ").removesuffix(".*")

    def sources(self) -> Iterator[Path]:
        for package in self.code:
            yield from sorted((SOURCES / package).rglob("*.py"))

    @cached_property
    def path(self) -> Path:
        if self.lock:
            return STORE / Path(self.lock).name
        pinned = self.pins.read_bytes() if self.pins.exists() else " ".join(self.conda).encode()
        digest = hashlib.sha256(pinned + self.tuned_for.encode() + (bytes(self.base.path) if self.base else b""))
        for source in self.sources():
            digest.update(bytes(source.relative_to(SOURCES)) + source.read_bytes())
        return STORE / f"{self.name}-{digest.hexdigest()[:12]}"


@cache
def releases(architecture: str = "") -> dict[str, Release]:
    declared = tomllib.loads((PINS / "releases.toml").read_text())
    return {name: Release(name, **fields, architecture=architecture) for name, fields in declared.items()}


def tuned_llama(hardware: Hardware) -> Release:
    tuned_for = " ".join([hardware.processor, *hardware.compute_capabilities])
    return Release("llama-tuned", 800, tuned_for=tuned_for, architecture=hardware.architecture)

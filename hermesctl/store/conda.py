"""Install pinned conda-forge packages. `./run` calls this as a script, so it imports nothing of ours."""

import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler

CHANNEL = "conda-forge"


def _record(line: str) -> rattler.RepoDataRecord:
    """Read a pin: `SUBDIR/NAME-VERSION-BUILD.conda SHA256`."""
    location, sha256 = line.split()
    subdir, file_name = location.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    base = rattler.Channel(CHANNEL).base_url
    return rattler.RepoDataRecord(package, file_name, base + location, base)


def solve(specs: Sequence[str], cuda: str = "") -> str:
    """Pins for this platform, that run on the oldest host we support: Ubuntu 22.04."""
    host = {"__glibc": "2.35", "__linux": "5.15", "__unix": "0", **({"__cuda": cuda} if cuda else {})}
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in host.items()
    ]
    records = asyncio.run(rattler.solve([CHANNEL], specs, virtual_packages=virtual))
    return "".join(sorted(f"{r.subdir}/{r.file_name} {(r.sha256 or b'').hex()}\n" for r in records))


def install(pinned: str, into: Path, prefix: Path, cache: Path) -> None:
    """Download, verify and unpack into `into`, ready to run from `prefix`."""
    records = [_record(line) for line in pinned.splitlines()]
    asyncio.run(rattler.install(records, into, cache, alternative_target_prefix=prefix, show_progress=False))


if __name__ == "__main__":
    pins, prefix, cache = map(Path, sys.argv[1:])
    try:
        file = pins / f"python.{rattler.Subdir.current()}.txt"
        install(file.read_text() if file.exists() else solve(["python 3.13.*"]), prefix, prefix, cache)
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(f"error: could not install Python from {CHANNEL}: {error}")

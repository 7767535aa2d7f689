"""Install pinned conda-forge packages. `./run` calls this as a script, so it imports nothing of ours."""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler

CHANNEL = "conda-forge"


def downloads(pinned: str) -> list[tuple[str, str]]:
    """Each package's address and SHA256. A pin is `SUBDIR/NAME-VERSION-BUILD.conda SHA256`."""
    base = rattler.Channel(CHANNEL).base_url
    return [(base + location, sha256) for location, sha256 in map(str.split, pinned.splitlines())]


def _record(url: str, sha256: str, parcels: Path | None) -> rattler.RepoDataRecord:
    base, subdir, file_name = url.rsplit("/", 2)
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    return rattler.RepoDataRecord(package, file_name, (parcels / file_name).as_uri() if parcels else url, f"{base}/")


def solve(specs: Sequence[str], cuda: str = "", subdir: str = "") -> str:
    """Pins for a platform, or this one, that run on the oldest that we support: Ubuntu 22.04, or macOS 13."""
    subdir = subdir or str(rattler.Subdir.current())
    host = {"__glibc": "2.35", "__linux": "5.15"} if subdir.startswith("linux") else {"__osx": "13.0"}
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in {**host, "__unix": "0", **({"__cuda": cuda} if cuda else {})}.items()
    ]
    subdirs = [rattler.Subdir(name) for name in (subdir, "noarch")]
    records = asyncio.run(rattler.solve([CHANNEL], specs, platforms=subdirs, virtual_packages=virtual))
    return "".join(sorted(f"{r.subdir}/{r.file_name} {(r.sha256 or b'').hex()}\n" for r in records))


def install(pinned: str, into: Path, prefix: Path, cache: Path, parcels: Path | None = None) -> None:
    """Download, or take from `parcels`; verify; and unpack into `into`, ready to run from `prefix`."""
    records = [_record(url, sha256, parcels) for url, sha256 in downloads(pinned)]
    asyncio.run(rattler.install(records, into, cache, alternative_target_prefix=prefix, show_progress=False))


if __name__ == "__main__":  # PINS PREFIX CACHE [PARCELS], where PINS is the file or its folder.
    pins, prefix, cache, *sent = map(Path, sys.argv[1:])
    try:
        file = pins / f"python.{rattler.Subdir.current()}.txt" if pins.is_dir() else pins
        install(file.read_text() if file.exists() else solve(["python 3.15.*"]), prefix, prefix, cache, *sent)
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(f"error: could not install Python from {CHANNEL}: {error}")
    os._exit(0)  # rattler's threads may crash an interpreter that shuts down just after they have worked.

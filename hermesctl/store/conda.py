"""Install pinned conda-forge packages. `./run` calls this as a script, so it imports nothing of ours."""

import asyncio
import sys
from pathlib import Path

import rattler

CHANNEL = "conda-forge"


def pin_file(pins: Path, release: str) -> Path:
    return pins / f"{release}.{rattler.Subdir.current()}.txt"


def _record(line: str) -> rattler.RepoDataRecord:
    """Read a pin: `SUBDIR/NAME-VERSION-BUILD.conda SHA256`."""
    location, sha256 = line.split()
    subdir, file_name = location.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    base = rattler.Channel(CHANNEL).base_url
    return rattler.RepoDataRecord(package, file_name, base + location, base)


def install(pinned: Path, into: Path, prefix: Path, cache: Path) -> None:
    """Download, verify and unpack into `into`, ready to run from `prefix`."""
    records = [_record(line) for line in pinned.read_text().splitlines()]
    asyncio.run(rattler.install(records, into, cache, alternative_target_prefix=prefix, show_progress=False))


if __name__ == "__main__":
    pins, prefix, cache = map(Path, sys.argv[1:])
    try:
        install(pin_file(pins, "python"), prefix, prefix, cache)
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(f"error: could not install Python from {CHANNEL}: {error}")

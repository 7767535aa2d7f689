"""The volume as an archive, made while the agent writes. No link is followed: most of these folders are the agent's."""

import os
import re
import stat
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from hermes_sidecars.agent import CACHES, VOLUME, databases, versions, volume
from hermes_sidecars.backups import archive
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked

LONGEST_PATH = 3000
_PASSING = re.compile(
    r"\.[^/]*|lost\+found|hindsight/draft"
    rf"|home/(profiles/[^/]+/)?({CACHES}|gateway(\.pid|\.lock|_state\.json)|processes\.json)"
)


def pack(stream: Any) -> None:
    with locked(volume.LOCK):
        if volume.INCOMING.exists():
            raise Problem("an upgrade or a restore was cut short. Run: hermesctl up")
        live = databases.postgres_runs()
        left_out = {*volume.configuration(), *[f"hindsight/{databases.CLUSTER}"] * live}
        with archive.writing(stream, hermes=(versions.current() or {"version": "0"})["version"]) as tar:
            for name, place in _entries(left_out):
                with suppress(FileNotFoundError):
                    if _add(tar, name, place):
                        left_out |= {name + ending for ending in ("-wal", "-shm", "-journal")}
            if live:
                with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
                    tar.add(databases.dump_postgres(Path(scratch)), f"volume/hindsight/{databases.DUMP}")
            elif databases.postgres_runs():
                raise Problem("Hindsight's database started while its files were being read. Try again")


def _entries(left_out: set[str]) -> Iterator[tuple[str, str]]:
    """Each name, with a way to it that no rename can redirect. A database comes before its journals."""

    def wanted(name: str) -> bool:
        if len(os.fsencode(name)) > LONGEST_PATH:
            print(f"warning: {name[:200]}… is left out: its path is too long to restore", file=sys.stderr)
            return False
        return name not in left_out and not _PASSING.fullmatch(name)

    for path, folders, files, handle in os.fwalk(VOLUME):
        prefix = f"{path}/".removeprefix(f"{VOLUME}/")
        folders[:] = sorted(folder for folder in folders if wanted(prefix + folder))
        for entry in [*folders, *sorted(files)]:
            if wanted(prefix + entry):
                yield prefix + entry, f"/proc/self/fd/{handle}/{entry}"


def _add(tar: tarfile.TarFile, name: str, place: str) -> bool:
    """Returns whether it was a database, and copied as one."""
    tar.inodes.clear()  # type: ignore[attr-defined]  # No hard links.
    if (found := tar.gettarinfo(place, f"volume/{name}")) and (found.isdir() or found.issym()):
        tar.addfile(found)
    if not found or not found.isfile():
        return False
    with os.fdopen(os.open(place, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        member, facts = tar.gettarinfo(arcname=found.name, fileobj=file), os.fstat(file.fileno())
        if not stat.S_ISREG(facts.st_mode) or (facts.st_size > 1 << 30 and facts.st_blocks * 51200 < facts.st_size):
            print(f"warning: {name} is left out: it is all holes", file=sys.stderr)
            return False
        if file.peek().startswith(databases.SQLITE):
            with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
                if copy := databases.copy_sqlite(VOLUME / name, facts.st_uid, Path(scratch)):
                    with os.fdopen(os.open(copy, os.O_RDONLY | os.O_NOFOLLOW), "rb") as content:
                        member.size = os.fstat(content.fileno()).st_size
                        tar.addfile(member, content)
                    return True
        tar.addfile(member, _Padded(file))
    return False


class _Padded:
    """A file may shrink after tar has written down its size."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = 0, /) -> bytes:
        return self._file.read(size).ljust(size, b"\0")

"""A part's tar archive. It begins with a manifest and ends with a mark, since a cut tar may look like a whole one."""

import io
import json
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hermes_sidecars.backups import FORMAT
from hermes_sidecars.errors import Problem

MANIFEST, END = "manifest.json", "end"
BUFFER = 64 << 10


class Damaged(Problem):
    """What was stored can't be restored."""


@contextmanager
def writing(stream: Any, **manifest: Any) -> Iterator[tarfile.TarFile]:
    with tarfile.open(None, "w|", stream, BUFFER) as tar:
        add(tar, MANIFEST, json.dumps({"format": FORMAT, **manifest}).encode())
        yield tar
        add(tar, END, b"")


def add(tar: tarfile.TarFile, name: str, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(data), 0o600
    tar.addfile(member, io.BytesIO(data))


@contextmanager
def reading(stream: Any) -> Iterator[tuple[dict[str, Any], tarfile.TarFile, Iterator[tarfile.TarInfo]]]:
    """The manifest, the archive, and its other members."""

    def members() -> Iterator[tarfile.TarInfo]:
        while member := tar.next():
            if member.name == END:
                return
            yield member
        raise Damaged("the backup is cut short")

    try:
        with tarfile.open(None, "r|", stream, BUFFER) as tar:
            rest = members()
            if (manifest := json.loads(_content(tar, next(rest))))["format"] > FORMAT:
                raise Problem(
                    f"the backup has format {manifest['format']}, from a newer release. Upgrade hermes-homelab."
                )
            yield manifest, tar, rest
    except tarfile.TarError as error:
        raise Damaged(f"the backup is damaged: {error}") from None


def write_small(stream: Any, files: Mapping[str, bytes], **manifest: Any) -> None:
    with writing(stream, **manifest) as tar:
        for name, data in files.items():
            add(tar, name, data)


def read_small(stream: Any) -> tuple[dict[str, Any], dict[str, bytes]]:
    with reading(stream) as (manifest, tar, members):
        return manifest, {member.name: _content(tar, member) for member in members}


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    return file.read() if (file := tar.extractfile(member)) else b""

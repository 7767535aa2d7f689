"""A part's tar archive. It begins with a manifest and ends with a mark, since a cut tar may look like a whole one."""

import io
import json
import tarfile
from collections.abc import Callable, Iterator, Mapping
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


def members(stream: Any, check: Callable[[dict[str, Any]], None]) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    """`check` is given the manifest, before any other member is read."""
    try:
        with tarfile.open(None, "r|", stream, BUFFER) as tar:
            for member in tar:
                if member.name == END:
                    return
                if member.name != MANIFEST:
                    yield tar, member
                elif (manifest := json.loads(_content(tar, member)))["format"] > FORMAT:
                    raise Problem(
                        f"the backup has format {manifest['format']}, from a newer release. Upgrade hermes-homelab."
                    )
                else:
                    check(manifest)
    except tarfile.TarError as error:
        raise Damaged(f"the backup is damaged: {error}") from None
    raise Damaged("the backup is cut short")


def write_small(stream: Any, files: Mapping[str, bytes], **manifest: Any) -> None:
    with writing(stream, **manifest) as tar:
        for name, data in files.items():
            add(tar, name, data)


def read_small(stream: Any) -> tuple[dict[str, Any], dict[str, bytes]]:
    manifest: dict[str, Any] = {}
    return manifest, {member.name: _content(tar, member) for tar, member in members(stream, manifest.update)}


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    return file.read() if (file := tar.extractfile(member)) else b""

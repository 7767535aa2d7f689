"""The files of a wiki. No link is followed, since its writer may have fewer rights than its reader."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

MAX_PAGE_BYTES = 4 << 20


class Unreadable(Exception):
    """Its text continues a sentence that begins with the file's name."""


def names(root: Path) -> Iterator[tuple[str, OSError | None]]:
    """Every file, and every folder that can't be listed. Hidden ones are an editor's own."""
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        try:
            entries = list(os.scandir(root / prefix))
        except OSError as error:
            yield prefix, error
            continue
        for entry in (entry for entry in entries if not entry.name.startswith(".")):
            if entry.is_dir(follow_symlinks=False):
                waiting.append(f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, None


def read_bytes(path: str | Path, limit: int, folder: int | None = None) -> bytes:
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
            if not stat.S_ISREG((found := os.fstat(file.fileno())).st_mode):
                raise Unreadable("is not a plain file")
            if found.st_size > limit:
                raise Unreadable(f"is over {limit >> 20} MiB")
            return file.read(found.st_size)
    except OSError as error:
        raise Unreadable(f"can't be read ({'it is a link' if Path(path).is_symlink() else error.strerror})") from None


def read_text(root: Path, name: str) -> str:
    try:
        text = read_bytes(f"{root}/{name}", MAX_PAGE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable("is not UTF-8 text. Save it as UTF-8")
    return text

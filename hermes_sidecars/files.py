"""Files that are whole or absent, whenever the writer dies."""

import fcntl
import grp
import json
import os
import pwd
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem


def replace(
    path: Path, content: str | bytes, mode: int = 0o600, group: str | None = None, user: str | None = None
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fchmod(handle, mode)
            if group:  # By its handle: the folder may be another's.
                os.fchown(handle, pwd.getpwnam(user).pw_uid if user else -1, grp.getgrnam(group).gr_gid)
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def within(folder: Path, name: str) -> Path:
    """For a name that came from elsewhere."""
    if Path(name).is_absolute() or ".." in Path(name).parts or not name.isprintable():
        raise Problem(f"a file named {name[:100]!r} would leave {folder}, and was refused")
    return folder / name


def write_json(path: Path, data: Any, mode: int = 0o600) -> None:
    replace(path, json.dumps(data, indent=2, sort_keys=True) + "\n", mode)


def read_json(path: Path, default: Any = None) -> Any:
    """A JSON file's content, or `default` if there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default


@contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """Fill a folder under another name, and give it its own once it is complete. The caller holds a lock."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{folder.name}.draft"
    for left in (path for path in folder.parent.iterdir() if path.name.startswith(prefix)):
        shutil.rmtree(left, ignore_errors=True)
    # A new name, since a program that an interrupted run started may still be writing under the last.
    (draft := folder.with_name(f"{prefix}-{os.urandom(4).hex()}")).mkdir()
    try:
        yield draft
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def locked(path: Path, when_busy: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold a lock that dies with its process. `when_busy` is called before waiting, and may raise instead."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            when_busy()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield

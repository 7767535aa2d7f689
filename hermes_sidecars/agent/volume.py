"""Replace what is on the volume, all or nothing.

The new content is made ready in STAGED. Renamed to INCOMING, it will be put in place even if the power fails.
What it replaces lies in REPLACED for a week.
"""

import re
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hermes_sidecars import systemd
from hermes_sidecars.agent import HOME, TURNS, VOLUME, databases, gateway, versions
from hermes_sidecars.backups import archive
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked
from hermes_sidecars.health import host
from hermes_sidecars.programs import run
from hermes_sidecars.watch import CHANGING

STAGED, INCOMING, REPLACED, REHEARSAL = (VOLUME / f".{n}" for n in ("staged", "incoming", "replaced", "rehearsal"))
LOCK = Path("/run/hermes-homelab-volume.lock")
BACKED_UP = Path("/var/lib/hermes-homelab/backed-up")
SPARE = 100e6
_USERS = "hermes-shell.service", "hermes-broker.service", "hindsight.service", databases.POSTGRES_UNIT
_DATABASES = re.compile(r"volume/(hindsight(/restore\.dump)?|home(/profiles/[^/]+)?/(state|kanban)\.db(-wal)?)")


def has_data() -> bool:
    return HOME.exists() or (VOLUME / "hindsight" / databases.CLUSTER).exists()


def configuration() -> list[str]:
    """What the play and the secrets sync write here. It is neither backed up nor restored."""
    files = [*map(Path, host.managed("files")), HOME / ".env"]
    return [str(file.relative_to(VOLUME)) for file in files if file.is_relative_to(VOLUME)]


def rehearse(stream: Any) -> None:
    """All is read, but only the databases are written out, so that a full volume can be proved too."""
    try:
        _unpack(stream, REHEARSAL, None)
    finally:
        shutil.rmtree(REHEARSAL, ignore_errors=True)


def stage(stream: Any, size: int, hermes: str) -> None:
    """`hermes` is the version that is to open it."""
    with locked(LOCK):
        shutil.rmtree(STAGED, ignore_errors=True)
        require_room(size)
        try:
            _unpack(stream, STAGED, hermes)
        except BaseException:
            shutil.rmtree(STAGED, ignore_errors=True)
            raise


def commit() -> None:
    """The services are left stopped, for the play to start."""
    with stopped():
        if running := [unit.name for unit in systemd.show_all(list(_USERS)) if not unit.stopped]:
            run("systemctl", "stop", *running)
        # Codex's token rotates, so the one in a backup is dead if there is a newer.
        if kept := [name for name in [*configuration(), "codex/auth.json"] if (VOLUME / name).exists()]:
            run("cp", "--archive", "--parents", "--remove-destination", "--", *kept, STAGED, cwd=VOLUME)
        arm(STAGED)
        finish()


@contextmanager
def stopped() -> Iterator[None]:
    """With no turn under way, and no watchdog or backup in the way."""

    def refuse() -> None:
        raise Problem("a `hermes` command, such as `chat`, is running on the agent's host. Let it end, and try again.")

    gateway.await_idle()
    with locked(CHANGING), locked(LOCK), locked(TURNS, refuse):
        if not systemd.show(gateway.UNIT).stopped:
            run("systemctl", "stop", gateway.UNIT)
        finish()
        yield


def require_room(size: float) -> None:
    if (free := shutil.disk_usage(VOLUME).free) < size + SPARE:
        raise Problem(f"{VOLUME} has {free / 1e9:.2f} GB free, and needs {(size + SPARE) / 1e9:.2f} GB. Make room.")


def arm(folder: Path) -> None:
    run("sync", "--file-system", VOLUME)
    folder.rename(INCOMING)


def finish() -> None:
    if INCOMING.exists():
        REPLACED.mkdir(mode=0o700, exist_ok=True)
        for entry in list(INCOMING.iterdir()):
            if (old := VOLUME / entry.name).exists():
                run("rm", "-rf", "--", REPLACED / entry.name)
                old.rename(REPLACED / entry.name)
            entry.rename(old)
        INCOMING.rmdir()


def _unpack(stream: Any, folder: Path, hermes: str | None) -> None:
    """With no `hermes` to open it, only the databases are written."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o711)
    with archive.reading(stream) as (manifest, tar, members):
        if hermes:
            versions.refuse_older(hermes, manifest["hermes"], "this backup")
        for member in members:
            if (
                hermes
                or _DATABASES.fullmatch(member.name)
                or (member.isdir() and member.name.startswith("volume/home"))
            ):
                tar.extract(member, folder, filter=_as_it_was)
    for file in [*folder.glob("home/*.db"), *folder.glob("home/profiles/*/*.db")]:
        if _DATABASES.fullmatch(f"volume/{file.relative_to(folder)}") and (fault := databases.fault_of_sqlite(file)):
            raise archive.Damaged(f"{file.relative_to(folder)} is corrupt ({fault})")
    databases.load_postgres(folder / "hindsight")


def _as_it_was(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
    """Owners go by name, since another provider's users have other numbers. tar's filter would drop shared modes."""
    inside = tarfile.tar_filter(member.replace(name=member.name.removeprefix("volume/")), folder)
    return inside.replace(mode=member.mode & 0o1777)

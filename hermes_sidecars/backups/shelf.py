"""On the ops host: the repository, its copies, and the record of how both have fared."""

import json
import os
import re
import shlex
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from hermes_sidecars import systemd
from hermes_sidecars.backups import PROVED, SSH_KEY
from hermes_sidecars.backups.repository import Repository, Snapshot
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, read_json, replace, write_json
from hermes_sidecars.health import host
from hermes_sidecars.health.checks import age
from hermes_sidecars.vault import delivered

KEY = Path("/var/lib/hermes-homelab/secrets/recovery-key")
UNIT = "hermes-ops.service"
GRACE = 1800
"""For the timer to come round, and a failure to be tried again."""


class Shelf:
    def __init__(self, config: dict[str, Any]) -> None:
        self.config, self.folder = config["backups"], Path(config["backups"]["folder"])
        self.parts: list[str] = [part for parts in config["parts"].values() for part in parts]
        self.repository = self._at(str(self.folder))
        self._record = self.folder / "record.json"  # Beside the backups, which outlive this host.

    def save(self, part: str, chunks: Iterable[bytes], life: str, why: str, ready: Callable[[], None]) -> str:
        """Retention keeps each `life` of a volume apart, so a new and empty one never crowds out the last."""
        if not re.fullmatch(r"[\w-]{1,64}", life + why, re.ASCII):
            raise Problem("those can't be tags")
        if host.is_low(self.folder):
            raise Problem(f"the disk of {self.folder}, on the ops host, is nearly full. Make room")
        options = [
            f"--host={part}",
            f"--stdin-filename={part}.tar",
            f"--tag=life-{life}",
            *[f"--tag={why}"] * bool(why),
        ]
        with self._writing():
            self._unlock()
            ready()
            with self.repository.process("backup", "--stdin", "--json", "--quiet", *options) as restic:
                assert restic.stdin
                assert restic.stdout
                for chunk in chunks:
                    with suppress(BrokenPipeError):  # The sender must finish before it can hear why.
                        restic.stdin.write(chunk)
                restic.stdin.close()
                summary = restic.stdout.read()
        return str(json.loads(summary.splitlines()[-1])["snapshot_id"])

    def find(self, part: str, number: str) -> Snapshot:
        for snapshot in self.repository.snapshots(number):
            if snapshot.part == part:
                return snapshot
        raise Problem(f"{part} has no backup {number}")

    def approve(self, part: str, number: str) -> None:
        if not re.fullmatch("[0-9a-f]{64}", number):
            raise Problem(f"{number!r} is not a snapshot's id")
        with self._writing():
            self.repository.run("tag", f"--add={PROVED}", number)
        self.note(part, at=time.time())

    def is_due(self, part: str) -> bool:
        entry = self.entry(part)
        return bool(time.time() - entry.get("tried" if entry.get("damaged") else "at", 0) >= self.config["every"])

    def keep(self) -> None:
        """Thin out the old backups, and bring each copy up to date. Those never proved are thinned among themselves."""
        newest = max(self.entry(part).get("at", 0) for part in self.parts)
        policy = [f"--keep-{name}={count}" for name, count in self.config["keep"].items()]
        forget, failures = ["forget", "--group-by=host,tags", "--prune", *policy], []
        for name, copy in self.config["copies"].items():
            if self.entry(name).get("at", 0) < newest:
                try:
                    self._copy(name, copy, forget)
                    self.note(name, at=time.time(), away=copy["away"] or self._is_mounted_from_afar(copy["location"]))
                except (Problem, OSError) as problem:
                    self.note(name, error=delivered.mask(str(problem)))
                    failures.append(f"the copy to {name} failed: {delivered.mask(str(problem))}")
        if self.entry("thinned").get("at", 0) < newest:
            with self._writing():
                self.repository.run(*forget)
            self.note("thinned", at=time.time())
        if failures:
            raise Problem("; ".join(failures))

    def entry(self, name: str) -> dict[str, Any]:
        return dict(read_json(self._record, {}).get(name, {}))

    def note(self, name: str, error: str | None = None, damaged: bool = False, **fields: Any) -> None:
        with locked(self.folder / "record.lock"):
            entry = {"first": time.time()} | self.entry(name) | fields
            entry |= {"error": error, "damaged": damaged, "tried": time.time()}
            write_json(self._record, read_json(self._record, {}) | {name: entry})

    def probe(self) -> str:
        """A site that was switched off is given time to catch up."""
        settled, troubles = systemd.show(UNIT).age > GRACE, []
        for name in [*self.parts, *self.config["copies"]]:
            entry, what = self.entry(name), f"the {'backup of' if name in self.parts else 'copy to'} {name}"
            if entry.get("damaged"):
                raise Problem(f"{what} can't be restored: {entry['error']}. See docs/runbook.md")
            if error := entry.get("error"):
                troubles.append(f"Warning: {what} failed, and is being tried again: {error}")
            since = entry.get("at") or entry.get("first") or KEY.stat().st_mtime
            if time.time() - since > self.config["every"] + GRACE and (error or settled):
                last = f"last worked {age(entry['at'])}" if "at" in entry else "has never worked"
                raise Problem(f"{what} {last}: {error or 'it was not tried'}. Run: hermesctl backup")
        oldest = min(self.entry(part).get("at", 0) for part in self.parts)
        notes = [f"proved {age(oldest)}" if oldest else "the first is due in a few minutes", *troubles]
        if not any(self.entry(name).get("away") for name in self.config["copies"]):
            notes.append("Reminder: there is no copy off this machine. Set backup_copies")
        if not self.entry("exported"):
            notes.append("Reminder: keep the recovery key somewhere else. Run: hermesctl backup key")
        return ". ".join(notes)

    def take_key(self, key: str) -> None:
        """Never one that doesn't open what is there."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._writing(), tempfile.NamedTemporaryFile("w", dir=KEY.parent, buffering=1) as file:
            print(key, file=file)
            trial = self._at(str(self.folder), key=Path(file.name))
            if not trial.exists():
                trial.run("init")
            replace(KEY, f"{key}\n")

    def hand_over(self, arguments: list[str]) -> NoReturn:
        command = self.repository.command(arguments)
        os.execve(command[0], command, {**os.environ, **self.repository.env})

    def _copy(self, name: str, copy: dict[str, Any], forget: list[str]) -> None:
        if copy["location"].startswith("/") and not Path(copy["location"]).is_dir():
            raise Problem("there is no such folder. Make it or mount it, and run: hermesctl up")
        values = delivered.values()
        secrets = {secret: values[path] for secret, path in self.config["secrets"].items() if path in values}
        source = f"--from-repo={self.folder}", f"--from-password-file={KEY}"
        with tempfile.NamedTemporaryFile("w", dir=KEY.parent, buffering=1) as identity:
            print(secrets.get(SSH_KEY, ""), file=identity)
            ssh = ["-oBatchMode=yes", "-oStrictHostKeyChecking=accept-new", f"-oUserKnownHostsFile={self.folder}/known"]
            ssh += ["-oServerAliveInterval=60", *["-i", identity.name] * (secrets.pop(SSH_KEY, None) is not None)]
            target = self._at(copy["location"], f"--option=sftp.args={shlex.join(ssh)}", env=secrets, name=name)
            # Only the first time: later, an empty folder is a disk that isn't mounted.
            if "at" not in self.entry(name) and not target.exists():
                target.run("init", "--copy-chunker-params", *source)
            target.run("copy", "--no-lock", f"--tag={PROVED}", *source, timeout=86400)
            with suppress(Problem):  # It may let nothing be deleted.
                target.run(*forget, timeout=86400)

    @staticmethod
    def _is_mounted_from_afar(location: str) -> bool:
        return location.startswith("/") and host.is_networked(Path(location))

    def _at(
        self, location: str, *options: str, key: Path | None = None, env: dict[str, str] | None = None, name: str = ""
    ) -> Repository:
        base = [self.config["restic"], f"--repo={location}", f"--password-file={key or KEY}", "--no-cache", *options]
        return Repository(name or location, lambda arguments: base + arguments, env or {})

    def _unlock(self) -> None:
        if any(self.folder.glob("locks/*")):
            self.repository.run("unlock")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with locked(self.folder / "write.lock"):
            yield

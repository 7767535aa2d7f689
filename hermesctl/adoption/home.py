"""What a hand-installed home holds, and what of that goes onto the volume."""

import fcntl
import json
import re
import shutil
import sqlite3
import tomllib
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import yaml
lazy from dotenv import dotenv_values

from hermes_sidecars.agent import versions
from hermes_sidecars.errors import Problem
from hermesctl.settings import documents

_TAKEN = {"state.db", "memories", "skills", "SOUL.md", "cron", "profiles", "config.yaml", ".env", "profile.yaml"}
_OF_NO_VALUE = re.compile(
    r"\..*|.*\.(lock|pid|db-wal|db-shm)|.*cache.*|logs|state|sessions|sandboxes|hermes-agent|gateway_state\.json"
    r"|channel_directory\.json|processes\.json"
)
_BROKEN = {
    "scripts": "a job's script would run as the gateway",
    "hooks": "they would run as the gateway",
    "plugins": "they would run as the gateway",
    "auth.json": "the agent uses the site's brain, and no other provider",
}
_AS_THE_GATEWAY = "script", "no_agent", "workdir", "base_url"


class Home:
    """The main home, or a profile's. `notes` gathers what is left behind, and what will break."""

    def __init__(self, folder: Path, notes: list[str], label: str = "") -> None:
        self.folder, self.notes, self.label = folder, notes, label

    def profiles(self) -> dict[str, Home]:
        found = sorted(path for path in self.folder.glob("profiles/[!.]*") if path.is_dir())
        return {path.name: Home(path, self.notes, f"profiles/{path.name}/") for path in found}

    def mapping(self, name: str) -> dict[str, Any]:
        if not (file := self.folder / name).exists():
            return {}
        documents.read(file)
        try:
            return dict(
                json.loads(json.dumps(yaml.load(file.read_text("utf-8-sig"), yaml.CSafeLoader) or {}, default=str))
            )
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise Problem(f"{file} can't be read: {' '.join(str(error).split())}") from None

    def environment(self) -> dict[str, str]:
        try:
            values = dotenv_values(self.folder / ".env", encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise Problem(f"{self.folder / '.env'} is not UTF-8 text. Save it as UTF-8.") from None
        return {name: value for name, value in values.items() if value}

    def refuse_if_running(self) -> None:
        try:
            with suppress(FileNotFoundError), (self.folder / "gateway.lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Problem(
                f"the gateway of {self.folder} is running, and two would answer one chat. Stop it: hermes gateway stop"
            ) from None

    def refuse_if_newer(self, facts: Mapping[str, Any]) -> None:
        if (file := self.folder / "hermes-agent/pyproject.toml").exists():
            wrote = tomllib.loads(file.read_text())["project"]["version"]
            versions.refuse_older(facts["version"], wrote, str(self.folder))
        if int(self.mapping("config.yaml").get("_config_version") or 0) > facts["defaults"]["_config_version"]:
            raise self._newer("config.yaml", facts)

    def copy(self, to: Path, facts: Mapping[str, Any], site_skills: Collection[str]) -> dict[str, int]:
        """Make ready what is to be sent, and count it."""
        to.mkdir(parents=True, exist_ok=True)
        for file in [*self.folder.glob("memories/*.md"), *self.folder.glob("SOUL.md")]:
            (copy := to / file.relative_to(self.folder)).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)
        for entry in sorted(self.folder.iterdir()):
            wanted = entry.name in _TAKEN and not (self.label and entry.name in (".env", "config.yaml"))
            empty = entry.is_dir() and not any(path.is_file() for path in entry.rglob("*"))
            if not wanted and not empty and (entry.name == ".env" or not _OF_NO_VALUE.fullmatch(entry.name)):
                self._note(entry.name, _BROKEN.get(entry.name, "the site has no place for it"))
        counts = {"sessions": self._copy_sessions(to, facts), "memory files": len(list(to.glob("memories/*")))}
        return counts | {"skills": self._copy_skills(to, site_skills), "jobs, paused": self._copy_jobs(to)}

    def _copy_sessions(self, to: Path, facts: Mapping[str, Any]) -> int:
        if not (self.folder / "state.db").exists():
            return 0
        for file in self.folder.glob("state.db*"):  # Opening the original would write beside it.
            if file.name in ("state.db", "state.db-wal", "state.db-journal"):
                shutil.copyfile(file, to / file.name)
        try:
            with closing(sqlite3.connect(to / "state.db")) as db:
                if (fault := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(fault)
                if db.execute("SELECT max(version) FROM schema_version").fetchone()[0] > facts["schema"]:
                    raise self._newer("state.db", facts)
                return int(db.execute("SELECT count(*) FROM sessions").fetchone()[0])
        except sqlite3.Error as error:
            raise Problem(f"{self.folder / 'state.db'} is damaged ({error}). Try: hermes sessions repair") from None

    def _copy_skills(self, to: Path, site_skills: Collection[str]) -> int:
        def unwanted(folder: str, names: list[str]) -> list[str]:
            twins = [name for name in names if name in site_skills and Path(folder, name, "SKILL.md").exists()]
            for name in twins:
                self._note(f"the skill {name}", "the site has one of that name")
            return [*twins, ".git", "__pycache__", ".hub", ".bundled_manifest"]

        if (self.folder / "skills").is_dir():
            shutil.copytree(self.folder / "skills", to / "skills", ignore=unwanted, ignore_dangling_symlinks=True)
        return len(list(to.glob("skills/**/SKILL.md")))

    def _copy_jobs(self, to: Path) -> int:
        if not (file := self.folder / "cron/jobs.json").exists():
            return 0
        try:
            stored = json.loads(file.read_text("utf-8-sig"), strict=False)
            jobs = [dict(job, id=job["id"]) for job in (stored["jobs"] if isinstance(stored, dict) else stored)]
        except (ValueError, LookupError, TypeError) as error:
            raise Problem(f"{file} is not Hermes's list of jobs ({error!r}). Mend it, or move it away.") from None
        for job in jobs:
            if dropped := [key for key in _AS_THE_GATEWAY if job.pop(key, None)]:
                self._note(f"the {' and '.join(dropped)} of the job {job.get('name')}", "it would act as the gateway")
            job |= dict.fromkeys(["model", "provider", "model_snapshot", "provider_snapshot"])  # It follows the alias.
            job |= {"enabled": False, "state": "paused", "paused_reason": "adopted"}
        (to / "jobs.json").write_text(json.dumps(jobs))
        return len(jobs)

    def _note(self, what: str, why: str) -> None:
        self.notes.append(f"{self.label}{what}: {why}")

    def _newer(self, name: str, facts: Mapping[str, Any]) -> Problem:
        return Problem(
            f"a newer Hermes than the site's {facts['version']} wrote {self.folder / name}. "
            "Bring the site to that one first, with `hermesctl upgrade`."
        )

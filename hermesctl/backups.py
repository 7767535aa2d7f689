"""A site's backups, from the operator's side: where they are, which to take, and what of the site goes into them."""

import base64
import getpass
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from hermes_sidecars.backups import AGENT
from hermes_sidecars.backups.repository import Repository, Snapshot
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted
from hermesctl import ssh
from hermesctl.paths import BACKUPS, RESCUED
from hermesctl.progress import say, step
from hermesctl.site import Site
lazy from hermesctl.settings.ops import FOLDER
lazy from hermesctl.settings.plan import Plan
lazy from hermesctl.store import build


def on_ops_host(site: Site) -> Repository:
    def command(arguments: list[str]) -> list[str]:
        line = shlex.join(["hermes-host", "ops", "restic", *arguments])
        return [*ssh.command(site, site.ops_host), ssh.as_root(site, site.ops_host, line)]

    return Repository(f"the repository on {site.ops_host}", command)


def from_here(location: str, key: str) -> Repository:
    """restic runs on this machine, and takes a backend's credentials from the environment."""
    if location[0] in "/~." or ":" not in location:
        location = str(Path(location).expanduser().resolve())
    sudo = ["sudo"] * bool(os.geteuid() and Path(location).is_dir() and not os.access(f"{location}/keys", os.R_OK))
    base = [*sudo, str(build.for_operator("restic") / "bin/restic"), f"--repo={location}", "--no-cache"]
    return Repository(location, lambda words: [*base, "--password-file=/dev/stdin", *words], stdin=f"{key}\n")


def left_behind(site: Site) -> Path | None:
    """The newest repository on this machine that a site in this folder has had."""
    marks = [
        mark for folder in (BACKUPS, RESCUED) for mark in folder.glob("*.site") if mark.read_text() == str(site.folder)
    ]
    return max(marks, key=lambda mark: mark.stat().st_mtime).with_suffix("") if marks else None


def typed_key(site: Site) -> str:
    if key := os.environ.get("RESTIC_PASSWORD"):
        return key.strip()
    if file := os.environ.get("RESTIC_PASSWORD_FILE"):
        return Path(file).read_text("utf-8-sig").strip()
    if sys.stdin.isatty():
        key = getpass.getpass(
            "The recovery key" + " (or nothing, for this site's)" * site.recovery_key_file.exists() + ": "
        )
    else:
        key = sys.stdin.buffer.read(4096).decode("utf-8-sig", "replace")
    if not key.strip() and not site.recovery_key_file.exists():
        raise Problem("give the recovery key that `backup key` printed, on standard input or in RESTIC_PASSWORD")
    return key.strip() or site.recovery_key()


def choose(snapshots: Sequence[Snapshot], wanted: str | None) -> dict[str, Snapshot]:
    """By part, the newest that was proved, or else the nearest in time to the one that is wanted."""
    if not wanted:
        return {snapshot.part: snapshot for snapshot in snapshots if snapshot.proved}
    if not (anchor := next((s for s in snapshots if s.id == wanted.strip().lower()[:8]), None)):
        raise Problem(f"there is no backup {wanted!r}. `backup list` shows their ids.")
    usable = [s for s in snapshots if s == anchor or s.proved or "before-restore" in s.tags]
    return {s.part: s for s in sorted(usable, key=lambda s: (-abs(s.time - anchor.time), s == anchor))}


def pair_agents(chosen: dict[str, Snapshot], agents: Sequence[str]) -> dict[str, str]:
    """Each agent of the site, with its name in the backup. A site's only agent may have a new name."""
    stored = [part.removeprefix(AGENT) for part in sorted(chosen) if part.startswith(AGENT)]
    if pairs := {agent: agent for agent in agents if agent in stored}:
        return pairs
    if len(agents) == len(stored) == 1:
        return {agents[0]: stored[0]}
    if not stored:
        raise Problem(f"no agent has a proved backup. For an earlier site's, as in {BACKUPS}, give --repository.")
    raise Problem(f"the backup has the agents {', '.join(stored)}. Give those names to the agents in hosts.yml.")


def send_site(site: Site, plans: Sequence[Plan]) -> None:
    """The ops host backs up the settings that it was last sent."""
    files = {str(f.relative_to(site.folder)): base64.b64encode(f.read_bytes()).decode() for f in _files(site, plans)}
    sent = {"manifest": {"id": site.id, "hosts": list(site.hosts())}, "files": files}
    ssh.ask(site, site.ops_host, "hermes-host", "ops", "take-site", stdin=json.dumps(sent))


def rescue(site: Site) -> None:
    """Bring the repository to this machine, from an ops host that is about to be deleted with its disks."""
    line = f"if cd {FOLDER / site.id}; then flock write.lock tar -c .; else tar -c -T /dev/null; fi 2>/dev/null"
    RESCUED.mkdir(mode=0o700, parents=True, exist_ok=True)
    place = next(p for n in range(10**6) if not (p := RESCUED / f"{site.id}-{n}").exists())
    with step(f"Bring the backups from {site.ops_host}"), drafted(place) as draft:
        with subprocess.Popen([*ssh.command(site, site.ops_host), line], stdout=subprocess.PIPE) as sender:
            unpacked = subprocess.call(["tar", "-xf-", "--no-same-owner", "-C", draft], stdin=sender.stdout)
        if sender.returncode or unpacked:
            raise Problem(f"the backups on {site.ops_host} couldn't be copied to {place}, so nothing was deleted")
    if (place / "config").exists():
        place.with_suffix(".site").write_text(str(site.folder))
        say(f"The backups are now in {place}")


def _files(site: Site, plans: Sequence[Plan]) -> Iterator[Path]:
    found = [site.folder / "hosts.yml", *site.folder.glob("group_vars/**/*"), *site.folder.glob("host_vars/**/*")]
    for plan in plans:
        found += [site.folder / name for key, name in plan.own.values.items() if key.endswith("_ca") and name]
        given = [site.folder / text for text in plan.own.values["hermes_agent_skills"]]
        skills = (Path(file) for files in plan.skills.values() for file in files.values())
        found += [file for file in skills if any(file.is_relative_to(folder) for folder in given)]
    return (f for f in dict.fromkeys(found) if f.is_relative_to(site.folder) and ".." not in f.parts and f.is_file())

"""A Hermes other than the pinned one: from PyPI, or from git. It is resolved once, into a lock in the site's state."""

import hashlib
import re
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted, locked, read_json, write_json
from hermes_sidecars.programs import run
from hermesctl.progress import step
from hermesctl.store.releases import Release
lazy from hermesctl.store import build
lazy from hermesctl.store.build import uv

PACKAGE = "hermes-agent"
_VERSION = re.compile(r"v?(\d+(?:\.\d+)+(?:\.?(?:a|b|rc|post|dev)\d+)?)")
_GIT = re.compile(r"(?:git\+)?((?:\w+://(?:[\w.-]+@)?[^/@]*/|[\w.-]+@[\w.-]+:|[/~.])[^@]*)(?:@(\w[\w./-]*))?")
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}
# Hermes would copy its own skills into the home, where ours of the same names belong.
_UNUSED = "skills", "optional-skills", "tests", "website"


@dataclass(frozen=True)
class Source:
    version: str = ""
    url: str = ""
    revision: str = "HEAD"


def parse(text: str) -> Source | None:
    if version := _VERSION.fullmatch(text):
        return Source(version[1])
    return Source("", git[1], git[2] or "HEAD") if (git := _GIT.fullmatch(text)) else None


def pinned_version(release: Release) -> str:
    return release.pypi[0].rpartition("==")[2]


def newest() -> str:
    return (
        uv("pip", "compile", "-", "--no-deps", "--no-header", "--no-annotate", "--refresh", stdin=PACKAGE)
        .split("==")[1]
        .strip()
    )


def resolve(pinned: Release, text: str | None, site: Path) -> Release:
    if not (source := parse(text or "")) or source.version == pinned_version(pinned):
        return pinned
    locks = site / ".state/hermes"
    index = locks / hashlib.sha256(f"{source}{pinned.path}".encode()).hexdigest()[:12]
    with locked(locks / "lock"):
        if not index.exists():
            with step(f"Resolve Hermes {text}"), drafted(index) as draft:
                _lock(pinned, source, site, draft)
    return replace(pinned, lock=str(index / read_json(index / "about.json")["folder"]))


def describe(release: Release) -> dict[str, Any]:
    """What an agent's host is told of it."""
    about = (
        read_json(Path(release.lock).with_name("about.json")) if release.lock else {"version": pinned_version(release)}
    )
    found = {"version": about["version"], "commit": about.get("commit", ""), "name": release.name}
    return found | {"python": f"{release.path}/bin/python", "pinned": not release.lock}


def _lock(pinned: Release, source: Source, site: Path, draft: Path) -> None:
    (lock := draft / "lock").mkdir()
    (lock / "requirements.txt").write_bytes(pinned.pins.read_bytes())  # uv keeps the versions that still fit.
    wanted, about = pinned.pypi[0].partition("==")[0], {"version": source.version, "commit": ""}
    options = []
    with tempfile.TemporaryDirectory() as scratch:
        if source.url:
            about = _fetch(source, site, Path(scratch), lock / "source.tar")
            wanted, options = f"{wanted} @ {Path(scratch).as_uri()}/tree", [f"--no-emit-package={PACKAGE}"]
        else:
            wanted += f"=={source.version}"
        requirements = "\n".join([wanted, *pinned.pypi[1:]])
        build.lock("-", *options, "-o", lock / "requirements.txt", python=pinned.python_version, stdin=requirements)
    digest = hashlib.sha256((lock / "requirements.txt").read_bytes() + f"{about}{pinned.path}".encode()).hexdigest()
    write_json(draft / "about.json", about | {"folder": lock.rename(draft / f"{pinned.name}-{digest[:12]}").name})


def commit_of(url: str, revision: str) -> str:
    """Of a branch or a tag. Anything else is taken for a commit already."""
    listed = run("git", "ls-remote", "--", url, revision, f"{revision}^{{}}", env=_NO_PROMPT).splitlines()
    commits = {name: commit for commit, name in map(str.split, listed)}
    names = f"refs/tags/{revision}^{{}}", f"refs/tags/{revision}", f"refs/heads/{revision}", revision
    return next((commits[name] for name in names if name in commits), revision)


def _fetch(source: Source, site: Path, scratch: Path, archive: Path) -> dict[str, str]:
    """Nothing of the repository's is run: its dependencies are read from pyproject.toml."""
    url = str(site / Path(source.url).expanduser()) if source.url[0] in "/~." else source.url
    git = "git", "-C", scratch / "git"
    try:
        run("git", "clone", "-q", "--bare", "--filter=blob:none", "--", url, git[2], env=_NO_PROMPT)
        commit = run(*git, "rev-parse", "--verify", f"{source.revision}^{{commit}}").strip()
    except Problem as problem:
        raise Problem(f"could not get {source.revision} of {url}. Check both. {problem}") from None
    run(*git, "archive", f"--output={archive}", commit, ".", *(f":!{folder}" for folder in _UNUSED))
    with tarfile.open(archive) as tar:
        tar.extractall(scratch / "tree", filter="data")
    file = scratch / "tree/pyproject.toml"
    project = tomllib.loads(file.read_text()).get("project", {}) if file.exists() else {}
    if project.get("name") != PACKAGE or "version" not in project or "dependencies" not in project:
        raise Problem(f"{url} has no pyproject.toml at {source.revision} with {PACKAGE}'s version and dependencies")
    return {"version": project["version"], "commit": commit}

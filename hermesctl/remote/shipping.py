"""Fill a remote host's store. It may have no way out, so all is downloaded here, for its platform, and built there.

What is sent are *parcels*, which the host checks against the same pins, and a *kit*: our code, with uv and rattler.
"""

import hashlib
import json
import subprocess
import tarfile
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted, locked
from hermesctl import ssh
from hermesctl.paths import DOWNLOADS, PARCELS, PINS, SOURCES, USER_CACHE
from hermesctl.remote.packages import install
from hermesctl.site import Site
from hermesctl.store import build, conda, models
from hermesctl.store.releases import Release, releases
from hermesctl.store.survey import Source, Survey

CACHE = USER_CACHE / "downloads"
KIT = DOWNLOADS / "kit"
SPARE_DISK = 500e6
# On the host's own Python. What a cut transfer left is short, and is sent again.
INVENTORY = f"""
import json, os, pathlib, shutil
sizes = {{str(f.relative_to("{PARCELS}")): f.stat().st_size for f in pathlib.Path("{PARCELS}").rglob("*")}}
free = min(shutil.disk_usage(place).free for place in ("/opt", "/var/lib", "/var/cache"))
print(json.dumps({{"sizes": sizes, "free": free}}))
"""
BUILD = f"""set -e; umask 022; cd {KIT}; export PYTHONPATH={KIT}
python3 -B hermesctl/store/conda.py "$0" {KIT}/python {DOWNLOADS}/conda {PARCELS}
python/bin/python -B -m hermesctl.store.stock
rm -rf {KIT} {PARCELS} {DOWNLOADS}/conda {DOWNLOADS}/uv"""


def ship(site: Site, host: str, order: Mapping[str, Any], lacks: list[str], packages: Mapping[str, str]) -> None:
    if names := [name for program, name in packages.items() if program in lacks]:
        install(site, host, names)
    programs = [release for fields in order["programs"] if str((release := Release(**fields)).path) in lacks]
    weights = [(Source(**model["source"]), Survey.from_json(model["survey"])) for model in order["weights"]]
    weights = [(source, survey) for source, survey in weights if str(source.folder) in lacks]
    python = releases(order["programs"][0]["architecture"])["python"]
    with locked(CACHE / "lock"):
        kit = _kit(python)
        parcels = {name: file for release in (python, *programs) for name, file in _parcels(release)}
        for source, survey in weights:
            fetched = models.fetch(source, survey, CACHE / "hub")
            parcels |= {f"{source.folder.name}/{name}": file for name, file in fetched.items()}

    there = ssh.ask(site, host, "python3", "-c", INVENTORY)
    parcels = {name: file for name, file in parcels.items() if there["sizes"].get(name) != file.stat().st_size}
    need = sum(file.stat().st_size for file in parcels.values()) + sum(r.megabytes for r in programs) * 1e6 + SPARE_DISK
    need += sum(survey.weights for _, survey in weights if survey.needs_converting)
    if need > there["free"]:
        raise Problem(
            f"{host} has {there['free'] / 1e9:.1f} GB of disk free, and needs {need / 1e9:.1f} GB. Make room."
        )
    _send(site, host, {KIT / name: file for name, file in kit.items()} | {PARCELS / n: f for n, f in parcels.items()})
    ssh.ask(
        site,
        host,
        "flock",
        DOWNLOADS.as_posix(),
        "sh",
        "-c",
        BUILD,
        str(PARCELS / python.pinned_name),
        stdin=json.dumps(order),
    )


def _kit(python: Release) -> dict[str, Path]:
    seed = CACHE / f"seed-{python.architecture}-{hashlib.sha256((PINS / 'seed.txt').read_bytes()).hexdigest()[:12]}"
    if not seed.exists():
        with drafted(seed) as draft:
            build.uv("pip", "install", *_target(python), "--target", draft, "--require-hashes", "-r", PINS / "seed.txt")
    kit = {str(file.relative_to(seed)): file for file in seed.rglob("*") if file.is_file()}
    for package in "hermesctl", "hermes_sidecars", "fieldkit_mcp":
        kit |= {str(file.relative_to(SOURCES)): file for file in (SOURCES / package).rglob("*.py")}
    return kit | {f"hermesctl/share/pins/{file.name}": file for file in PINS.iterdir()}


def _parcels(release: Release) -> Iterator[tuple[str, Path]]:
    if release.lock:
        yield from ((f"{release.path.name}/{file.name}", file) for file in Path(release.lock).iterdir())
    if release.conda:
        if not (pinned := CACHE / release.pinned_name).exists():
            with build.conda_errors(release):
                pinned.write_text(release.pinned())
        yield pinned.name, pinned
        wanted = conda.downloads(pinned.read_text())
    elif release.pypi:
        options = [*_target(release), "--no-deps", "--only-binary=:all:", "--format=pylock.toml"]
        packages = tomllib.loads(build.uv("pip", "compile", *options, release.pins))["packages"]
        wanted = [(wheel["url"], wheel["hashes"]["sha256"]) for package in packages for wheel in package["wheels"][-1:]]
    elif release.hub:
        yield from ((f"{release.name}/{name}", build.hub_file(release, name, CACHE / "hub")) for name in release.files)
        return
    elif release.sdist:
        yield f"{release.name}.tar.gz", build.source_archive(release, CACHE)
        return
    else:
        return
    for url, sha256 in wanted:
        file = build.download(url, sha256, CACHE)
        yield file.name, file


def _target(release: Release) -> list[str]:
    """The oldest host that we support is Ubuntu 22.04."""
    return [f"--python-platform={release.architecture}-manylinux_2_35", f"--python-version={release.python_version}"]


def _send(site: Site, host: str, files: Mapping[Path, Path]) -> None:
    unpack = ssh.as_root(site, host, f"umask 022; rm -rf {KIT}; tar --extract --no-same-owner --directory=/")
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen([*ssh.command(site, host), unpack], stdin=subprocess.PIPE, stderr=log) as child:
            assert child.stdin
            with (
                suppress(BrokenPipeError),
                child.stdin,
                tarfile.open(None, "w|", child.stdin, 1 << 20, dereference=True) as tar,
            ):
                for target, file in files.items():
                    tar.add(file, str(target.relative_to("/")), filter=_readable)
        if child.returncode:
            log.seek(0)
            raise Problem(f"sending programs to {host} failed: {log.read()[-500:].strip()}")


def _readable(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member

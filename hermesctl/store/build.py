"""Build a release in the store, from downloads that match its pins."""

import hashlib
import shutil
import tarfile
import tomllib
import urllib.request
from pathlib import Path

from uv import find_uv_bin

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted
from hermes_sidecars.programs import Word, run
from hermesctl.paths import DOWNLOADS, SOURCES
from hermesctl.progress import step
from hermesctl.store import conda, tuned
from hermesctl.store.releases import Release, releases


def ensure(release: Release) -> Path:
    if not release.path.exists():
        python = ensure(release.base) / "bin/python" if release.base else None
        source = ensure(releases()["llama-source"]) if release.tuned_for else None
        with step(f"{'Compile' if source else 'Fetch'} {release.name}"), drafted(release.path) as draft:
            if source:
                tuned.compile_into(draft, source)
            elif python:
                _install_wheels(release, draft, python)
            elif release.sdist:
                _unpack_source(release, draft)
            else:
                _install_conda(release, draft)
    return release.path


def uv(*arguments: Word, stdin: str = "") -> str:
    return run(find_uv_bin(), "--quiet", "--system-certs", "--no-python-downloads", *arguments, stdin=stdin)


def locate_sdist(requirement: str) -> tuple[str, str]:
    """A source archive's address and SHA256, on whichever index uv is set to use."""
    lock = uv("pip", "compile", "-", "--no-cache", "--no-deps", "--format=pylock.toml", stdin=requirement)
    sdist = tomllib.loads(lock)["packages"][0]["sdist"]
    return sdist["url"], sdist["hashes"]["sha256"]


def verify(file: Path, sha256: str) -> None:
    with file.open("rb") as content:
        found = hashlib.file_digest(content, "sha256").hexdigest()
    if found != sha256:
        file.resolve().unlink()
        raise Problem(f"{file.name} has SHA256 {found}, not {sha256}. It was deleted; run this again to fetch it anew.")


def _install_conda(release: Release, draft: Path) -> None:
    try:
        pinned = release.pins.read_text() if release.pins.exists() else conda.solve(release.conda, release.cuda)
        conda.install(pinned, draft, release.path, DOWNLOADS / "conda")
    except Exception as error:  # rattler's errors share no base class.
        raise Problem(f"could not install {release.name} from {conda.CHANNEL}: {error}") from None


def _install_wheels(release: Release, draft: Path, python: Path) -> None:
    cache = f"--cache-dir={DOWNLOADS / 'uv'}"
    uv(cache, "venv", "--relocatable", "--python", python, draft)
    uv(cache, "pip", "sync", "--python", draft, "--require-hashes", "--only-binary=:all:", release.pins)
    (packages,) = draft.glob("lib/python*/site-packages")
    for source in release.sources():
        copy = packages / source.relative_to(SOURCES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    # Guests can't write here, so what isn't compiled now is compiled at every start.
    run(python, "-m", "compileall", "-qq", "-j0", packages)


def _unpack_source(release: Release, draft: Path) -> None:
    requirement, sha256 = release.pins.read_text().split()
    url, _ = locate_sdist(requirement)
    archive = draft / "source.tar.gz"
    with urllib.request.urlopen(url, timeout=120) as response, archive.open("wb") as file:
        shutil.copyfileobj(response, file)
    verify(archive, sha256)
    with tarfile.open(archive) as tar:
        for member in tar:
            _, found, inside = member.name.partition(f"/{release.folder}/")
            if found and member.isfile() and (content := tar.extractfile(member)):
                (draft / inside).parent.mkdir(parents=True, exist_ok=True)
                (draft / inside).write_bytes(content.read())
    archive.unlink()

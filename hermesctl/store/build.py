"""Build a release in the store, from downloads that match its pins."""

import hashlib
import shutil
import tarfile
import tomllib
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin
lazy from huggingface_hub import hf_hub_download

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted, locked
from hermes_sidecars.programs import Word, attempt, run
from hermesctl.paths import DOWNLOADS, SOURCES, USER_CACHE
from hermesctl.progress import step
from hermesctl.store import conda, tuned
from hermesctl.store.releases import Release, releases

UNUSED = r"/site-packages/(.*/tests/|transformers/models/(?!auto/|bert/))"


def ensure(release: Release, parcels: Path | None = None) -> Path:
    """With `parcels`, nothing is downloaded."""
    if not release.path.exists():
        python = ensure(release.base, parcels) / "bin/python" if release.base else None
        source = ensure(releases()["llama-source"], parcels) if release.tuned_for else None
        with step(f"{'Compile' if source else 'Fetch'} {release.name}"), drafted(release.path) as draft:
            if source:
                tuned.compile_into(draft, source)
            elif python:
                _install_wheels(release, draft, python, parcels)
            elif release.hub:
                _copy_model(release, draft, parcels)
            elif release.sdist:
                _unpack_source(release, draft, parcels)
            else:
                with conda_errors(release):
                    pinned = (parcels / release.pinned_name).read_text() if parcels else release.pinned()
                    conda.install(pinned, draft, release.path, DOWNLOADS / "conda", parcels)
    return release.path


def for_operator(name: str) -> Path:
    """A conda release for the operator's own machine, which may have no store and no root."""
    release = releases()[name]
    with locked(USER_CACHE / f"{name}.lock"):
        if not (folder := USER_CACHE / release.path.name).exists():
            with step(f"Fetch {name}"), drafted(folder) as draft, conda_errors(release):
                conda.install(release.pinned(), draft, folder, USER_CACHE / "downloads/conda")
    return folder


def uv(*arguments: Word, stdin: str = "") -> str:
    return run(find_uv_bin(), "--quiet", "--system-certs", "--no-python-downloads", *arguments, stdin=stdin)


def lock(*arguments: Word, python: str, stdin: str = "") -> str:
    """Versions and hashes for every platform, with no address in them."""
    options = ["--universal", "--generate-hashes", "--no-header", "--no-annotate", f"--python-version={python}"]
    return uv("pip", "compile", *options, *arguments, stdin=stdin)


def locate_sdist(requirement: str) -> tuple[str, str]:
    """A source archive's address and SHA256, on whichever index uv is set to use."""
    found = uv("pip", "compile", "-", "--no-cache", "--no-deps", "--format=pylock.toml", stdin=requirement)
    sdist = tomllib.loads(found)["packages"][0]["sdist"]
    return sdist["url"], sdist["hashes"]["sha256"]


def digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def verify(file: Path, sha256: str) -> None:
    if (found := digest(file)) != sha256:
        file.resolve().unlink()
        raise Problem(f"{file.name} has SHA256 {found}, not {sha256}. It was deleted; run this again to fetch it anew.")


def download(url: str, sha256: str, folder: Path) -> Path:
    file = folder / urllib.parse.unquote(urllib.parse.urlsplit(url).path.rpartition("/")[2])
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with urllib.request.urlopen(url, timeout=120) as response, (part := folder / ".part").open("wb") as copy:
                shutil.copyfileobj(response, copy)
        except OSError as error:
            raise Problem(f"could not download {file.name}: {error}") from None
        verify(part, sha256)
        part.rename(file)
    return file


@contextmanager
def conda_errors(release: Release) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # rattler's errors share no base class.
        raise Problem(f"could not get {release.name} from {conda.CHANNEL}: {error}") from None


def source_archive(release: Release, folder: Path) -> Path:
    requirement, sha256 = release.pins.read_text().split()
    return download(locate_sdist(requirement)[0], sha256, folder)


def hub_file(release: Release, name: str, cache: Path) -> Path:
    repository, _, revision = release.hub.partition("@")
    try:
        return Path(hf_hub_download(repository, name, revision=revision, cache_dir=cache))
    except Exception as error:  # The hub's errors share no base class with its transport's.
        raise Problem(f"could not download {name} of {repository}: {error}") from None


def _copy_model(release: Release, draft: Path, parcels: Path | None) -> None:
    for name, sha256 in map(str.split, release.pins.read_text().splitlines()):
        file = parcels / release.name / name if parcels else hub_file(release, name, DOWNLOADS / "hub")
        verify(file, sha256)
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, draft / name)


def _install_wheels(release: Release, draft: Path, python: Path, parcels: Path | None) -> None:
    cache = f"--cache-dir={DOWNLOADS / 'uv'}"
    uv(cache, "venv", "--relocatable", "--python", python, draft)
    offline = ["--no-index", f"--find-links={parcels}"] if parcels else []
    if release.pypi:
        uv(cache, "pip", "sync", "--python", draft, "--require-hashes", "--only-binary=:all:", *offline, release.pins)
    (packages,) = draft.glob("lib/python*/site-packages")
    for source in release.sources():
        copy = packages / source.relative_to(SOURCES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    if release.lock and (archive := Path(release.lock, "source.tar")).exists():
        _install_editable(archive, packages)
    # Guests can't write here, so what isn't compiled now is compiled at every start. Python's own library comes
    # with bytecode that it takes for stale.
    attempt(python, "-m", "compileall", "-qq", "-j0", "-x", UNUSED, packages, *python.parents[1].glob("lib/python3.??"))


def _install_editable(archive: Path, packages: Path) -> None:
    """Hermes refuses to build a wheel. This is what `pip install -e` would leave, without running its code as root."""
    with tarfile.open(archive) as tar:
        tar.extractall(packages / "hermes-source", filter="data")
    project = tomllib.loads((packages / "hermes-source/pyproject.toml").read_text())["project"]
    (packages / "hermes-source.pth").write_text("hermes-source\n")
    (about := packages / f"hermes_agent-{project['version']}.dist-info").mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n")


def _unpack_source(release: Release, draft: Path, parcels: Path | None) -> None:
    archive = parcels / f"{release.name}.tar.gz" if parcels else source_archive(release, DOWNLOADS)
    verify(archive, release.pins.read_text().split()[1])
    with tarfile.open(archive) as tar:
        for member in tar:
            _, found, inside = member.name.partition(f"/{release.folder}/")
            if found and member.isfile() and (content := tar.extractfile(member)):
                (draft / inside).parent.mkdir(parents=True, exist_ok=True)
                (draft / inside).write_bytes(content.read())

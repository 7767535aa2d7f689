"""`./run pin [NAME…]`: resolve what pins/releases.toml and pyproject.toml ask for into versions and hashes."""

import sys
import tempfile

from hermes_sidecars.errors import exit_with
from hermesctl.paths import PINS, SHARE, USER_CACHE
from hermesctl.store import build, conda
from hermesctl.store.releases import Release, releases


def _resolve(release: Release) -> str:
    if release.sdist:
        return f"{release.sdist} {build.locate_sdist(release.sdist)[1]}\n"
    if release.hub:
        files = {name: build.hub_file(release, name, USER_CACHE / "downloads/hub") for name in release.files}
        return "".join(f"{name} {build.digest(file)}\n" for name, file in files.items())
    if release.pypi:
        with tempfile.NamedTemporaryFile("w", buffering=1) as excludes:
            print(*release.without, sep="\n", file=excludes)
            wanted = "\n".join(release.pypi)
            return build.lock("-", f"--excludes={excludes.name}", python=release.python_version, stdin=wanted)
    return conda.solve(release.conda, release.cuda)


def main() -> None:
    fetched = [name for name, r in releases().items() if r.conda or r.pypi or r.hub or r.sdist]
    for name in sys.argv[1:] or ["seed", "controller", *fetched]:
        if name == "seed":
            (PINS / "seed.txt").write_text(build.lock("-", python="3.10", stdin="uv\npy-rattler>=0.30,<0.31"))
        elif name == "controller":
            python = releases()["python"].python_version
            (PINS / "controller.txt").write_text(build.lock(SHARE / "pyproject.toml", "--group=dev", python=python))
        else:
            releases()[name].pins.write_text(_resolve(releases()[name]))


if __name__ == "__main__":
    exit_with(main)

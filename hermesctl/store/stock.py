"""Fill the store with what a site's hosts need. As a program, it reads an order, and builds it from parcels."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import exit_with
from hermes_sidecars.files import locked
from hermesctl.paths import PARCELS
from hermesctl.progress import say
from hermesctl.store import build, models
from hermesctl.store.releases import Release
from hermesctl.store.survey import Source, Survey

LOCK = Path("/run/hermes-homelab-store.lock")


def fill(programs: list[dict[str, Any]], weights: list[dict[str, Any]], parcels: Path | None = None) -> None:
    with locked(LOCK, lambda: say("Waiting for another run to finish with the store …")):
        for release in programs if parcels else ():
            release["lock"] = release["lock"] and f"{parcels}/{Path(release['lock']).name}"
        built = {release["name"]: build.ensure(Release(**release), parcels) for release in programs}
        for model in weights:
            llama = next(path for name, path in built.items() if name.startswith("llama") and name != "llama-source")
            models.ensure(Source(**model["source"]), Survey.from_json(model["survey"]), llama, parcels)


def main() -> None:
    fill(**json.load(sys.stdin), parcels=PARCELS)
    print("null", flush=True)
    os._exit(0)  # See conda.py.


if __name__ == "__main__":
    exit_with(main)

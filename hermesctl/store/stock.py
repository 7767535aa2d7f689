"""Fill the store with what a site's hosts need."""

from pathlib import Path
from typing import Any

from hermes_sidecars.files import locked
from hermesctl.progress import say
from hermesctl.store import build, models
from hermesctl.store.releases import Release
from hermesctl.store.survey import Source, Survey

LOCK = Path("/run/hermes-homelab-store.lock")


def fill(programs: list[dict[str, Any]], weights: list[dict[str, Any]]) -> None:
    with locked(LOCK, lambda: say("Waiting for another run to finish with the store …")):
        built = {release["name"]: build.ensure(Release(**release)) for release in programs}
        for model in weights:
            llama = next(path for name, path in built.items() if name.startswith("llama"))
            models.ensure(Source(**model["source"]), Survey.from_json(model["survey"]), llama)

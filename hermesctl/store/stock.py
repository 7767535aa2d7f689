"""Fill the store with what a site's hosts need."""

from pathlib import Path
from typing import Any

from hermes_sidecars.files import locked
from hermesctl.progress import say
from hermesctl.store import build, models
from hermesctl.store.releases import releases
from hermesctl.store.survey import Source, Survey

LOCK = Path("/run/hermes-homelab-store.lock")


def fill(programs: list[str], weights: list[dict[str, Any]]) -> None:
    with locked(LOCK, lambda: say("Waiting for another run to finish with the store …")):
        for name in programs:
            build.ensure(releases()[name])
        for model in weights:
            models.ensure(Source(**model["source"]), Survey.from_json(model["survey"]))

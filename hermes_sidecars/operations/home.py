"""Post to the home channel, through Hermes's own sender, which needs neither the gateway nor the brain."""

import re

from hermes_sidecars.files import read_json
from hermes_sidecars.operations import CONFIG
from hermes_sidecars.programs import run
from hermes_sidecars.vault import delivered


def inert(text: str) -> str:
    """Hermes would attach the file named after MEDIA:, and a chat would act on <!channel> or @everyone."""
    return re.sub(r"(?i)(MEDIA(?=:)|<(?=[!@#])|@(?=\w))", "\\1\N{ZERO WIDTH SPACE}", text)


def channel() -> str | None:
    return read_json(CONFIG, {}).get("home") or None


def post(text: str) -> None:
    if target := channel():
        run("/usr/local/bin/hermes", "send", f"--to={target}", stdin=inert(delivered.mask(text)), timeout=120)

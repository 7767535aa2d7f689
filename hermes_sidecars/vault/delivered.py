"""The secrets that this host last got from Vault, for root's eyes only."""

import re
from pathlib import Path

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json

STATE = Path("/var/lib/hermes-homelab/secrets")
LAST_GOOD = STATE / "last-good.json"
REPORT = STATE / "report.json"
"""There while the last sync succeeded."""
MASK = "********"
_LABELLED = re.compile(
    r"""(?ix) ^( [^:=\n]{0,200} (?:key|token|password|secret|authorization) ["']? [ ]* [:=] [ ]* )
    (?! .* \$\{ | [ ]* (?: $ | [\[{] | ["']? (?:/|tokens/) ) ) .+""",
    re.MULTILINE,
)


def values() -> dict[str, str]:
    """By path in Vault."""
    return dict(read_json(LAST_GOOD, {}))


def value(path: str) -> str:
    if (found := values().get(path)) is None:
        raise Problem(f"{path} hasn't come from Vault yet")
    return found


def mask(text: str) -> str:
    """Hide the values that we know, and any other that stands under a secret's label."""
    lines = {line.strip() for secret in values().values() for line in secret.splitlines()}
    for line in sorted(lines, key=len, reverse=True):
        text = text.replace(line, MASK) if len(line) >= 4 else text
    return _LABELLED.sub(rf"\1{MASK}", text)

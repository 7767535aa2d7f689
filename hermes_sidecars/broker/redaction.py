"""The site's secrets, and text without them or anyone else's."""

import base64
import json
import re
import urllib.parse
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

lazy from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
lazy from detect_secrets.plugins.keyword import KeywordDetector

from hermes_sidecars.broker import Refused
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json

REDACTED = "[REDACTED]"
SHORTEST = 6
MAX_LINE = 20_000
"""The scanner's time grows with the square of a line's length."""
# The scanner finds only a key's first line, and doesn't know these newer tokens.
_BLOCKS = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\Z)"
    r"|\b(?:github_pat_|sk-ant-|sk-proj-|xapp-|ctx7sk|hvs\.|hf_)[\w-]{16,}"
)


class Secrets:
    """The secrets sync may replace the file at any time."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def __getitem__(self, name: str) -> str:
        if not (value := read_json(self._file).get(name)):
            raise Problem(f"this is off, until the operator runs `secret set {name}`")
        return str(value)

    def __contains__(self, name: str) -> bool:
        return name in read_json(self._file)

    def mask(self, text: str) -> str:
        """Without the site's own."""
        forms = {form for value in read_json(self._file).values() for form in _forms(value) if len(form) >= SHORTEST}
        for form in sorted(forms, key=len, reverse=True):
            text = text.replace(form, REDACTED)
        return text

    def redact(self, text: str) -> str:
        """Without those that detect-secrets knows by their shape or their label, either."""
        lines, labelled = _BLOCKS.sub(REDACTED, self.mask(text)).split("\n"), KeywordDetector()
        if max(map(len, lines)) > MAX_LINE:
            raise Refused("secrets", f"a line of over {MAX_LINE} characters can't be searched for them. Break it up.")
        for number, line in enumerate(lines):
            for shape in _shapes():
                line = re.sub(shape, REDACTED, line)
            for value in labelled.analyze_string(line):
                line = line.replace(value, REDACTED) if len(value) >= SHORTEST else line
            lines[number] = line
        return "\n".join(lines)


def _forms(value: str) -> Iterator[str]:
    yield from (value, value.encode().hex(), urllib.parse.quote(value, safe=""))
    yield from (line.strip() for line in value.splitlines() if not line.startswith("-----"))  # Every key has those.
    yield base64.b64encode(value.encode()).decode().rstrip("=")
    with suppress(ValueError):  # A login is JSON, with its tokens inside.
        json.loads(value)
        yield from re.findall(r'"([^"\s]{20,})"', value)


@cache
def _shapes() -> list[re.Pattern[str]]:
    """Each runs on to the end of its token. Entropy isn't used: docs are full of hashes."""
    known: dict[str, type] = get_mapping_from_secret_type_to_class()
    detectors = [kind for name, kind in known.items() if "Public IP" not in name]
    patterns = [pattern for detector in detectors for pattern in getattr(detector, "denylist", [])]
    return [re.compile(rf"(?:{pattern.pattern})(?:(?<=[\w.])[\w-]*)?", pattern.flags) for pattern in patterns]

"""The YAML at the top of a note, a model card or a skill."""

import re
from contextlib import suppress
from typing import Any

lazy import yaml

_BLOCK = re.compile(r"\A\s*---[ \t]*\r?\n(.{0,65536}?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields, with every value as text and every key in small letters, and the rest."""
    if block := _BLOCK.match(text):
        # libyaml is ten times as fast, but recurses in C, which only a short block makes safe.
        loader = yaml.CBaseLoader if len(block[1]) < 4096 else yaml.BaseLoader
        with suppress(yaml.YAMLError, RecursionError):
            if isinstance(fields := yaml.load(block[1].replace("\N{NO-BREAK SPACE}", " "), loader), dict):
                return {key.lower(): value for key, value in fields.items()}, text[block.end() :]
    return {}, text

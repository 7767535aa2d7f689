"""How a wrong setting is described."""

import difflib
from collections.abc import Iterable

Key = tuple[str | int, ...]
"""The way to a value: ("brain_rotation", 1, "model")."""


class Mistake(Exception):
    """`complaint` continues a sentence that begins with the key. The file and line are added by whoever knows them."""

    def __init__(self, key: Key, complaint: str) -> None:
        super().__init__(f"{spell(key)} {complaint}")
        self.key = key


def spell(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")


def show(value: object) -> str:
    text = f'"{value}"' if isinstance(value, str) else str(value)
    return text if len(text) <= 80 else text[:79] + "…"


def suggest(word: object, known: Iterable[str]) -> str:
    by_lower = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(str(word).lower(), by_lower, n=1):
        return f'Did you mean "{by_lower[close[0]]}"?'
    return f"Use one of: {', '.join(sorted(by_lower.values()))}."

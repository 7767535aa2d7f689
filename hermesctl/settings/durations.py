"""Lengths of time, as people type them."""

import re

from hermesctl.settings.mistakes import Key, Mistake, show

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d{1,9}(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*"
LONGEST = 7 * 86400


def seconds(text: str, key: Key) -> int:
    if not re.fullmatch(f"(?:{_PART})+", text.lower()):
        raise Mistake(key, f"is {show(text)}, which doesn't say its unit. Write it like 90s, 30m or 1h30m.")
    total = round(sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_PART, text.lower())))
    if not 1 <= total <= LONGEST:
        raise Mistake(key, f"is {show(text)}, and must be from 1s to 7d.")
    return total

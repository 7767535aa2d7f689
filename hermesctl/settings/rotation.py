"""brain_rotation, as people type it."""

import re
from collections.abc import Collection, Mapping, Sequence

from hermes_sidecars.router.schedule import BEST, Phase
from hermesctl.settings.mistakes import Key, Mistake, show, suggest

KEY = "brain_rotation"
_TIME = re.compile(r"(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)?\s*([ap]m)?\s*(?:utc|z)?")


def phases(rotation: Sequence[Mapping[str, str]], models: Collection[str]) -> list[Phase]:
    if not rotation:
        raise Mistake((KEY,), "is empty, so no model would ever serve. Give it a phase, or remove it.")
    by_lower = {name.lower(): name for name in (*models, BEST)}
    found: list[Phase] = []
    for index, entry in enumerate(rotation):
        at, model = time_of_day(entry["at"], (KEY, index, "at")), entry["model"]
        if model.lower() not in by_lower:
            hint = suggest(model, by_lower.values())
            raise Mistake((KEY, index, "model"), f"is {show(model)}, which brain_models doesn't define. {hint}")
        if at in (starts := [phase.at for phase in found]):
            raise Mistake((KEY, index, "at"), f"is {at}, and so is {KEY}[{starts.index(at)}].at. Move one of them.")
        found.append(Phase(at, by_lower[model.lower()]))
    return sorted(found, key=lambda phase: phase.at)


def first_best(schedule: Sequence[Phase], models: Sequence[str]) -> str:
    """Until a bake-off has run, `best` is the first model that has no phase of its own."""
    named = {phase.model for phase in schedule}
    return next((name for name in models if name not in named), models[0])


def time_of_day(text: str, key: Key) -> str:
    match = _TIME.fullmatch({"noon": "12:00", "midnight": "00:00", "24:00": "00:00"}.get(text.lower(), text.lower()))
    hours, minutes, seconds, half = match.groups() if match else ("", None, None, None)
    if not (minutes or half) or int(hours) not in (range(1, 13) if half else range(24)):
        raise Mistake(key, f'is {show(text)}, which is not a time of day in UTC. Write it like "09:30".')
    hour = int(hours) % 12 + 12 * (half == "pm") if half else int(hours)
    return f"{hour:02}:{minutes or '00'}" + (f":{seconds}" if seconds not in (None, "00") else "")

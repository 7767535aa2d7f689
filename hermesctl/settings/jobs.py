"""Declared cron jobs, and the time zone that they run in."""

import re
import zoneinfo
from collections.abc import Mapping
from datetime import datetime
from typing import Any

lazy import tzlocal
lazy from croniter import CroniterError, croniter

from hermesctl.settings import platforms, toolsets
from hermesctl.settings.mistakes import Key, Mistake, show, suggest

KEY, ZONE = "hermes_agent_jobs", "hermes_agent_timezone"
_MINUTES = {"m": 1, "h": 60, "d": 1440}
_NAMES = {3: " jan feb mar apr may jun jul aug sep oct nov dec", 4: "sun mon tue wed thu fri sat"}


def own_zone() -> str:
    try:
        return tzlocal.get_localzone_name() or "UTC"
    except zoneinfo.ZoneInfoNotFoundError:  # The machine's own files disagree.
        return "UTC"


def zone(values: Mapping[str, Any]) -> str:
    name = values[ZONE] or own_zone()
    try:
        if re.fullmatch(r"UTC|[A-Z][\w+-]*(/[A-Z][\w+-]*)*", name):
            return zoneinfo.ZoneInfo(name).key
    except zoneinfo.ZoneInfoNotFoundError, OSError, ValueError:
        pass
    known = {known.lower(): known for known in zoneinfo.available_timezones()}
    if name.lower() in known:
        return known[name.lower()]
    close = suggest(name, known.values())
    raise Mistake((ZONE,), f"is {show(name)}. {close if close.endswith('?') else 'Name a zone like Europe/Oslo.'}")


def schedule(text: str, key: Key) -> str:
    """As Hermes shows it. It takes no names in a cron expression, and would run a bare `30m` only once."""
    words = " ".join(text.lower().split())
    if every := re.fullmatch(r"every (\d{1,5})? ?(m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)", words):
        if minutes := int(every[1] or 1) * _MINUTES[every[2][0]]:
            return f"every {minutes}m"
    elif daily := re.fullmatch(r"(\d\d?):(\d\d)", words):
        words = f"{int(daily[2])} {int(daily[1])} * * *"
    fields = words.split()
    if len(fields) == 5:
        for place, names in _NAMES.items():
            for number, name in enumerate(names.split(" ")):
                fields[place] = re.sub(rf"\b{name}\b", str(number), fields[place]) if name else fields[place]
        fields[4] = re.sub(r"-0\b", "-7", fields[4])
        try:
            if re.fullmatch(r"[0-9*/, -]+", expression := " ".join(fields)):
                croniter(expression, datetime(2000, 1, 1)).get_next()
                return expression
        except CroniterError:
            pass
    raise Mistake(key, f'is {show(text)}, a time that never comes. Write it like "07:30", "every 2h" or "0 9 * * mon".')


def declared(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By name, the arguments of Hermes's `create_job`. With no model, a job follows the alias."""
    jobs, timezone = {}, zone(values)
    for name, fields in values[KEY].items():
        if not re.fullmatch(r"\w([\w .-]{0,48}\w)?", name):
            raise Mistake((KEY, name), "can't be a job's name. Use up to 50 letters, digits, spaces and hyphens.")
        if not fields["prompt"]:
            raise Mistake((KEY, name, "prompt"), "is empty. Say what the agent should do.")
        toolsets.check(fields["toolsets"], values, (KEY, name, "toolsets"))
        jobs[name] = {
            "name": name,
            "schedule": schedule(fields["schedule"], (KEY, name, "schedule")),
            "prompt": fields["prompt"],
            "skills": list(dict.fromkeys(filter(None, fields["skills"]))),
            "enabled_toolsets": fields["toolsets"],
            "deliver": _destination(fields["deliver"], values, (KEY, name, "deliver")),
            "model": None,
            "origin": {"declared": name, "timezone": timezone},
        }
    return jobs


def _destination(text: str, values: Mapping[str, Any], key: Key) -> str:
    if text in ("home", "local"):
        return (text == "home" and platforms.home(values)) or "local"
    platform, _, channel = text.partition(":")
    if platform not in (chats := platforms.chats(values)) or not (channel := channel or chats[platform]["home"]):
        raise Mistake(key, f"is {show(text)}. Write home, local, or PLATFORM:CHANNEL for one in {platforms.KEY}.")
    pattern, description = platforms.PLATFORMS[platform].channel
    if not re.fullmatch(pattern, channel):
        raise Mistake(key, f"has {show(channel)}, which must be {description}.")
    return f"{platform}:{channel}"

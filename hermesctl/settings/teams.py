"""Profiles, and the Kanban team that they make."""

import re
from collections.abc import Mapping
from typing import Any

from hermesctl.settings import toolsets
from hermesctl.settings.mistakes import Mistake, show, suggest

PROFILES, KANBAN = "hermes_agent_profiles", "hermes_agent_kanban"
_RESERVED = "hermes", "default", "test", "tmp", "root", "sudo"


def check(values: Mapping[str, Any]) -> None:
    for name, fields in values[PROFILES].items():
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name) or name in _RESERVED:
            remedy = f"Use small letters, digits and hyphens, and none of {', '.join(_RESERVED)}."
            raise Mistake((PROFILES, name), f"can't be a profile's name. {remedy}")
        toolsets.check(fields["toolsets"], values, (PROFILES, name, "toolsets"))
    known = ["default", *values[PROFILES]]
    for role, name in values[KANBAN].items():
        if name not in known:
            raise Mistake((KANBAN, role), f"is {show(name)}, which {PROFILES} doesn't define. {suggest(name, known)}")


def config(values: Mapping[str, Any]) -> dict[str, Any]:
    """Hermes dispatches nothing without a default assignee. With a team, the agent gets the board's tools."""
    kanban = {"default_assignee": values[KANBAN]["assignee"], "orchestrator_profile": values[KANBAN]["orchestrator"]}
    return {"kanban": kanban} | ({"toolsets": ["hermes-cli", "kanban"]} if values[PROFILES] else {})


def homes(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each of Hermes's homes, by its path within the first, with what its config.yaml has of its own."""
    return {"": {}} | {
        f"/profiles/{name}": {"platform_toolsets": {"cli": fields["toolsets"]}} if fields["toolsets"] else {}
        for name, fields in values[PROFILES].items()
    }


def files(values: Mapping[str, Any]) -> dict[str, Any]:
    profiles = values[PROFILES].items()
    return {
        "souls": {name: fields["soul"] for name, fields in profiles if fields["soul"]},
        "descriptions": {name: {"description": fields["description"]} for name, fields in profiles},
    }

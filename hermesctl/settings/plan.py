"""From a host's variables to its plan. `hermesctl check` and the play's first task both come through here."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from hermes_sidecars.errors import Problem
from hermesctl.groups import GROUPS
from hermesctl.settings import agent, brain, documents, durations, schema
from hermesctl.settings.mistakes import Key, Mistake
from hermesctl.store.releases import Release, releases

PORTS = {"vault": 8200, "router": 8000, "fieldkit": 8010}
HostVars = Mapping[str, Mapping[str, Any]]


class Settings:
    """One host's settings, checked against the roles' specs."""

    def __init__(self, site: Path, host: str, hostvars: HostVars, inventory: dict[str, list[str]]) -> None:
        self._site = site
        self._spots: dict[Key, documents.Spot] = {}
        groups = [group for group, members in inventory.items() if host in members]
        for file in documents.settings_files(site, host, groups, inventory):
            self._spots |= documents.read(file)
        variables = hostvars[host]
        in_files = [str(key[0]) for key in self._spots if len(key) == 1 and not re.match("ansible_|_|<<", str(key[0]))]
        elsewhere = [name for name in variables if name in schema.options() or re.match("brain_|hermes_agent_", name)]
        with self.blamed():
            given = {name: self._value(variables, name) for name in [*in_files, *elsewhere]}
            self.values = schema.conform(given, schema.options(), self._spots)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give a mistake its file and line."""
        try:
            yield
        except Mistake as mistake:
            nearest = (self._spots.get(mistake.key[:length]) for length in range(len(mistake.key), 0, -1))
            raise Problem(f"{next(filter(None, nearest), self._site)}: {mistake}") from None

    @staticmethod
    def _value(variables: Mapping[str, Any], name: str) -> Any:
        def as_text(value: object) -> str:
            from jinja2 import Undefined

            return value._fail_with_undefined_error() if isinstance(value, Undefined) else str(value)

        try:
            return json.loads(json.dumps(variables[name], default=as_text))
        except (AnsibleError, KeyError) as error:
            cause = " ".join(str(error).split())
            raise Mistake((name,), f"was read as a template: {cause}. To keep {{{{ as text, put !unsafe before it.") from None


@dataclass(frozen=True)
class Plan:
    host: str
    inventory: dict[str, list[str]]
    own: Settings
    shared: Settings
    """The router's, which decide the brain for every host."""
    models: dict[str, brain.Model]
    timeout: int

    @cached_property
    def groups(self) -> list[str]:
        return [group for group in GROUPS if self.host in self.inventory[group]]

    @property
    def programs(self) -> list[Release]:
        return [releases()[name] for group in self.groups for name in GROUPS[group].programs]

    @property
    def served(self) -> list[brain.Model]:
        return list(self.models.values()) if "gpu_hosts" in self.groups else []

    @cached_property
    def brain(self) -> dict[str, Any]:
        """This is the first to need the models' own facts, and so perhaps the hub."""
        with self.shared.blamed():
            models = {name: model.for_roles() for name, model in self.models.items()}
        return {
            "alias": brain.ALIAS,
            "models": models,
            "timeout": self.timeout,
            "context": min(model["context"] for model in models.values()),
            "starter": any(model["starter"] for model in models.values()),
        }

    @property
    def stored(self) -> list[Path]:
        return [*(release.path for release in self.programs), *(model.source.folder for model in self.served)]

    @property
    def order(self) -> dict[str, Any]:
        """How to have the store hold all that."""
        weights = [{"source": asdict(model.source), "survey": asdict(model.survey)} for model in self.served]
        return {"programs": [release.name for release in self.programs], "weights": weights}

    def for_roles(self, addresses: Mapping[str, str]) -> dict[str, Any]:
        vault, router, gpu = (addresses[self.inventory[group][0]] for group in ("vault_servers", "routers", "gpu_hosts"))
        return {
            **self.own.values,
            "brain": self.brain,
            "address": addresses[self.host],
            "ports": PORTS,
            "urls": {
                "vault": f"https://{vault}:{PORTS['vault']}",
                "router": f"http://{router}:{PORTS['router']}/v1",
                "fieldkit": f"http://{gpu}:{PORTS['fieldkit']}/mcp",
            },
            "releases": {release.name: str(release.path) for release in self.programs},
            "stored": [str(path) for path in self.stored],
            "order": self.order,
        }


def plan_for(site: Path, host: str, hostvars: HostVars, inventory: dict[str, list[str]]) -> Plan:
    _check_inventory(site / "hosts.yml", inventory)
    own = Settings(site, host, hostvars, inventory)
    router = inventory["routers"][0]
    shared = own if host == router else Settings(site, router, hostvars, inventory)
    with own.blamed():
        agent.check(own.values)
        for name, value in own.values.items():
            if name.startswith("brain_") and value != shared.values[name]:
                raise Mistake((name,), f"differs between {host} and {router}. Set it once, in group_vars/all.yml.")
    with shared.blamed():
        models = brain.models(shared.values["brain_models"], site)
        timeout = durations.seconds(shared.values["brain_timeout"], ("brain_timeout",))
    return Plan(host, inventory, own, shared, models, timeout)


def _check_inventory(file: Path, inventory: dict[str, list[str]]) -> None:
    strangers = inventory.keys() - GROUPS.keys() - {"ungrouped"}
    for group in GROUPS:
        if not inventory.get(group):
            hint = f" It has {', '.join(sorted(strangers))}: is one of them misspelt?" if strangers else ""
            raise Problem(f"{file}: the group {group} needs a host.{hint}")
    for group in "vault_servers", "routers", "gpu_hosts":
        if len(inventory[group]) > 1:
            raise Problem(f"{file}: the group {group} has {len(inventory[group])} hosts. Keep one.")
    if inventory["routers"] != inventory["gpu_hosts"]:
        raise Problem(f"{file}: routers and gpu_hosts must name the same host.")
    for host in inventory["all"]:
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?", host) or host in ("localhost", "health"):
            raise Problem(f"{file}: {host!r} can't be a host's name. Use up to 32 small letters, digits and hyphens.")

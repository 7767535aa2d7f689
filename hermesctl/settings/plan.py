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

from fieldkit_mcp.hardware import Hardware
from hermes_sidecars.errors import Problem
from hermesctl.groups import GROUPS
from hermesctl.settings import access, agent, documents, schema, skills, timeouts
from hermesctl.settings.brain import PORTS, Brain, brain_of
from hermesctl.settings.mistakes import Key, Mistake
from hermesctl.settings.models import Served
from hermesctl.store.releases import Release, releases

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
        elsewhere = [
            name for name in variables if name in schema.options() or re.match("brain_|fieldkit_|hermes_agent_", name)
        ]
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
            raise Mistake(
                (name,), f"was read as a template: {cause}. To keep {{{{ as text, put !unsafe before it."
            ) from None


@dataclass(frozen=True)
class Plan:
    host: str
    inventory: dict[str, list[str]]
    own: Settings
    shared: Settings
    """The router's, which decide the brain for every host."""
    brain: Brain
    skills: dict[str, dict[str, str]]

    @cached_property
    def groups(self) -> list[str]:
        return [group for group in GROUPS if self.host in self.inventory[group]]

    @property
    def programs(self) -> dict[str, Release]:
        """By the name that roles use. llama.cpp comes in several builds."""
        names = [name for group in self.groups for name in GROUPS[group].programs]
        return {name: self.brain.llama(self.host) if name == "llama" else releases()[name] for name in names}

    @property
    def served(self) -> list[Served]:
        return self.brain.served(self.host)

    @property
    def stored(self) -> list[Path]:
        return [*(release.path for release in self.programs.values()), *(model.source.folder for model in self.served)]

    @property
    def order(self) -> dict[str, Any]:
        """How to have the store hold all that."""
        weights = [{"source": asdict(model.source), "survey": asdict(model.survey)} for model in self.served]
        return {"programs": [asdict(release) for release in self.programs.values()], "weights": weights}

    def survey(self) -> dict[str, Any]:
        """Refuse a model that can't be had or won't fit. Returns what agents must know of the brain."""
        with self.shared.blamed():
            self.brain.check_fit()
            return self.brain.for_agents()

    def for_roles(self, addresses: Mapping[str, str], machine: str | None) -> dict[str, Any]:
        (vault,), (router,), gpus = (self.inventory[group] for group in ("vault_servers", "routers", "gpu_hosts"))
        listens_on = {host: "127.0.0.1" if host == router else addresses[host] for host in gpus}
        urls = {
            "vault": f"https://{addresses[vault]}:{PORTS['vault']}",
            "router": f"http://{addresses[router]}:{PORTS['router']}/v1",
            "fieldkit": f"http://{addresses[gpus[0]]}:{PORTS['fieldkit']}/mcp" if gpus else None,
            "broker": f"http://127.0.0.1:{PORTS['broker']}/mcp",
        }
        return {
            **self.own.values,
            "mcp_servers": agent.mcp_servers(self.own.values, urls, self.brain.chain.client),
            "skills": self.skills,
            "neighbours": self.brain.neighbours(self.host),
            "brain": self.survey(),
            "router": self.brain.for_router(listens_on, machine),
            "models": self.brain.units(self.host),
            "models_address": listens_on.get(self.host),
            "access": access.vault_access(self.inventory),
            "router_keys": access.router_keys(self.brain.api_keys),
            "env_paths": access.env_paths(self.own.values["hermes_agent_secrets"], self.host),
            "address": addresses[self.host],
            "ports": PORTS,
            "urls": urls,
            "releases": {name: str(release.path) for name, release in self.programs.items()},
            "stored": [str(path) for path in self.stored],
            "order": self.order,
        }


def plan_for(site: Path, host: str, hostvars: HostVars, inventory: dict[str, list[str]], machine: Hardware) -> Plan:
    inventory = {group: [] for group in GROUPS} | inventory
    _check_inventory(site / "hosts.yml", inventory)
    own = Settings(site, host, hostvars, inventory)
    router = inventory["routers"][0]
    shared = own if host == router else Settings(site, router, hostvars, inventory)
    with shared.blamed():
        brain = brain_of(shared.values, site, dict.fromkeys(inventory["gpu_hosts"], machine))
    with own.blamed():
        agent.check(own.values)
        given = skills.skills_of(own.values[skills.KEY], site) if host in inventory["agents"] else {}
        timeouts.check_hermes_overrides(brain.chain, own.values[agent.CONFIG])
        for name, value in own.values.items():
            if name.startswith(("brain_", "fieldkit_")) and value != shared.values[name]:
                raise Mistake((name,), f"differs between {host} and {router}. Set it once, in group_vars/all.yml.")
    return Plan(host, inventory, own, shared, brain, given)


def _check_inventory(file: Path, inventory: dict[str, list[str]]) -> None:
    strangers = sorted(inventory.keys() - GROUPS.keys() - {"ungrouped"})
    hint = f" Is {' or '.join(strangers)} misspelt?" if strangers else ""
    for group in "vault_servers", "routers", "agents":
        if not inventory[group] or (group != "agents" and len(inventory[group]) > 1):
            raise Problem(f"{file}: the group {group} has {len(inventory[group])} hosts. Give it one.{hint}")
    for host in inventory["all"]:
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?", host) or host in ("localhost", access.HEALTH):
            raise Problem(f"{file}: {host!r} can't be a host's name. Use up to 32 small letters, digits and hyphens.")
        if not any(host in inventory[group] for group in GROUPS if group != "all"):
            raise Problem(f"{file}: {host} has no job. Put it in one of {', '.join(list(GROUPS)[1:])}.{hint}")

"""Bring a host's secrets from Vault into the files that its services read.

Roles declare those files in OUTPUTS. When anything fails, every file keeps its last good content.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import hvac

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, read_json, replace, write_json
from hermes_sidecars.programs import run
from hermes_sidecars.vault import delivered, dotenv
from hermes_sidecars.vault.delivered import LAST_GOOD, REPORT, STATE
from hermes_sidecars.vault.session import Place, Session, connect

OUTPUTS = Path("/etc/hermes-homelab/secrets.d")
LOGIN = STATE / "login.json"


@dataclass(frozen=True)
class Output:
    dest: str
    group: str
    paths: dict[str, str] = field(default_factory=dict)
    """Name → path in Vault."""
    folder: str | None = None
    """A folder in Vault, all of which is wanted."""
    restart: str | None = None
    """Units that read it only as they start."""
    hand_to: str | None = None
    """A user who is given its one value once, and keeps the file up to date from then on."""

    optional: bool = False
    """`status` doesn't ask for the values that it lacks."""

    def render(self, values: dict[str, str]) -> str:
        if self.dest.endswith(".key") or self.hand_to:
            return "".join(f"{value}\n" for value in values.values())
        return dotenv.render(values) if self.dest.endswith(".env") else json.dumps(values, sort_keys=True)


@dataclass(frozen=True)
class Delivery:
    files: list[tuple[Output, str]]
    values: dict[str, str]
    """By path in Vault."""
    unset: list[str]


def enrol(invitation: dict[str, Any]) -> None:
    with connect(Place(**invitation["place"]), invitation["wrapping_token"]) as session:
        secret_id = session.client.sys.unwrap()["data"]["secret_id"]
    write_json(LOGIN, {"place": invitation["place"], "role_id": invitation["role_id"], "secret_id": secret_id})


@contextmanager
def logged_in() -> Iterator[Session]:
    login = read_json(LOGIN)
    if not login:
        raise Problem("this host has no login that Vault accepts. Run: hermesctl up")
    with connect(Place(**login["place"])) as session:
        try:
            session.client.auth.approle.login(login["role_id"], login["secret_id"], mount_point=session.place.approle)
        except hvac.exceptions.InvalidRequest, hvac.exceptions.Forbidden:
            if read_json(LOGIN) == login:
                LOGIN.unlink()  # Five rejected logins would lock the role, even to a good one.
            raise Problem("Vault rejected this host's login. Run: hermesctl up") from None
        yield session


def fetch() -> Delivery:
    delivery = Delivery([], {}, [])
    with logged_in() as session:
        for output in (Output(**read_json(file)) for file in sorted(OUTPUTS.glob("[!.]*.json"))):
            listed = session.names(output.folder) if output.folder else []
            values = {}
            for name, path in ({name: f"{output.folder}/{name}" for name in listed} | output.paths).items():
                if (value := session.read(path)) is None:
                    delivery.unset.extend(
                        [name] * (path.startswith(("agents/", "brain/", "ops/")) and not output.optional)
                    )
                elif why := dotenv.refusal_of_value(name, value):
                    raise Problem(f"{path} in Vault {why}")
                else:
                    values[name] = delivery.values[path] = value
            delivery.files.append((output, output.render(values)))
    delivery.unset[:] = dict.fromkeys(delivery.unset)
    return delivery


def holds(path: str) -> bool:
    try:
        with logged_in() as session:
            return session.read(path) is not None
    except Problem:
        return path in delivered.values()


def sync() -> list[str]:
    """Returns the files that changed."""
    STATE.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(STATE / "lock"):
        try:
            delivery, changed = fetch(), []
        except Problem:
            REPORT.unlink(missing_ok=True)
            raise
        if read_json(LAST_GOOD) != delivery.values:
            write_json(LAST_GOOD, delivery.values)
        for output, text in delivery.files:
            path = Path(output.dest)
            if output.hand_to:
                if text and not os.path.lexists(path):
                    replace(path, text, 0o600, output.group, output.hand_to)
                    changed.append(output.dest)
            elif path.is_symlink() or not path.is_file() or path.read_bytes() != text.encode():
                replace(path, text, 0o640, output.group)
                changed.append(output.dest)
                if output.restart:
                    run("systemctl", "try-restart", "--no-block", output.restart)
        LAST_GOOD.touch()
        write_json(REPORT, {**read_json(LOGIN)["place"], "count": len(delivery.values), "unset": delivery.unset})
    return changed

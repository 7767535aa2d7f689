"""Who may read what, and the tokens of our services: the same in our own Vault and in the user's."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import hvac

from hermes_sidecars.errors import Problem
from hermes_sidecars.vault.session import Session

Lack = tuple[str, Callable[[], object]]


def lacks(session: Session, access: Mapping[str, Any]) -> Iterator[Lack]:
    """How Vault differs from `access`, each with its remedy."""
    client, place = session.client, session.place
    policies = client.sys.list_acl_policies()["data"]["keys"]
    wanted = {
        place.roles + host: _policy(session, paths, access["writers"].get(host, []))
        for host, paths in access["readers"].items()
    }
    for name, policy in wanted.items():
        if name not in policies or client.sys.read_acl_policy(name)["data"]["policy"] != policy:
            yield f"the policy {name}", partial(client.sys.create_or_update_acl_policy, name, policy)
        role = {"token_policies": [name], "token_type": "batch", "token_ttl": 120, "token_no_default_policy": True}
        path = f"auth/{place.approle}/role/{name}"
        if not role.items() <= (client.read(path) or {"data": {}})["data"].items():
            yield f"the AppRole {name}", partial(client.write_data, path, data=role)
    for path in access["tokens"]:
        if session.read(path) is None:
            yield f"the token {path}", partial(token, session, path)
    for name in policies:
        if name.startswith(place.roles) and name not in wanted:
            yield f"the removal of {name}", partial(_dismiss, session, name)


def perform(session: Session, verb: str, name: str, value: Any = "") -> object:
    """What an operator may ask. `name` is a path, or for `invite` a host."""
    if verb in ("set", "load"):
        session.load(value if verb == "load" else {name: {"value": value}})
        return name
    verbs: dict[str, Callable[[Session, str], object]] = {"invite": invite, "token": token, "revoke": revoke}
    return verbs.get(verb, Session.names)(session, name)


def invite(session: Session, host: str) -> dict[str, Any]:
    """A host's new login, wrapped: what passes through Ansible opens once, for a minute. Its old ones end."""
    approle, role, mount = session.client.auth.approle, session.place.roles + host, session.place.approle
    with suppress(hvac.exceptions.InvalidPath):
        for accessor in approle.list_secret_id_accessors(role, mount_point=mount)["data"]["keys"]:
            approle.destroy_secret_id_accessor(role, accessor, mount_point=mount)
    return {
        "place": asdict(session.place),
        "role_id": approle.read_role_id(role, mount_point=mount)["data"]["role_id"],
        "wrapping_token": approle.generate_secret_id(role, wrap_ttl=60, mount_point=mount)["wrap_info"]["token"],
    }


def token(session: Session, path: str) -> str:
    """A client's token, made if it has none."""
    if (value := session.read(path)) is None:
        session.write(path, value := secrets.token_urlsafe(32))
    return value


def revoke(session: Session, path: str) -> str:
    if session.read(path) is None:
        raise Problem(f"{path.rpartition('/')[2]} has no token")
    session.delete(path)
    return path


def _policy(session: Session, paths: list[str], written: list[str]) -> str:
    rules = {session.api_path("data", path): {"capabilities": ["read"]} for path in paths}
    rules |= {session.api_path("metadata", path): {"capabilities": ["list"]} for path in paths if path.endswith("/*")}
    rules |= {session.api_path("data", path): {"capabilities": ["create", "read", "update"]} for path in written}
    return json.dumps({"path": rules}, sort_keys=True)


def _dismiss(session: Session, role: str) -> None:
    """A host has left the site. Its login and tokens end; the secrets that were set for it stay."""
    session.client.auth.approle.delete_role(role, mount_point=session.place.approle)
    for service in session.names("tokens"):
        for client in session.names(f"tokens/{service}"):
            if client.partition(".")[0] == role.removeprefix(session.place.roles) and service not in (
                "models/",
                "metrics/",
            ):
                session.delete(f"tokens/{service}{client}")
    session.client.sys.delete_acl_policy(role)

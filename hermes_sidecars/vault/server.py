"""Our own Vault, on its host: its certificate, its first start, unsealing, and who may read what."""

import json
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import hvac

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted, read_json, replace, write_json
from hermes_sidecars.programs import run
from hermes_sidecars.vault import session
from hermes_sidecars.vault.session import MOUNT

ACCESS = Path("/etc/vault/access.json")
VOLUME = Path("/var/lib/vault")
KEYS = VOLUME / "keys/init.json"
INITIALIZING = VOLUME / "keys/initializing"
CERTIFICATE = VOLUME / "tls/cert.pem"
ROLE_PREFIX = "hermes-"
START_SECONDS = 60


def as_root() -> AbstractContextManager[hvac.Client]:
    return session.connect(read_json(ACCESS)["url"], CERTIFICATE, read_json(KEYS, {}).get("root_token", ""), 60)


def prepare() -> None:
    """Before Vault starts."""
    if INITIALIZING.exists() and not KEYS.exists():  # Its keys were lost before it ever held anything.
        for entry in (VOLUME / "raft").iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    address = read_json(ACCESS)["address"]
    if not CERTIFICATE.exists() or "NOT" in run("openssl", "x509", "-noout", "-in", CERTIFICATE, "-checkip", address):
        shutil.rmtree(CERTIFICATE.parent, ignore_errors=True)
        with drafted(CERTIFICATE.parent) as draft:
            # Hosts trust this one certificate and nothing else, so an expiry could only cause an outage.
            subject = ["-subj", "/CN=vault", "-addext", f"subjectAltName=IP:{address},IP:127.0.0.1", "-days", "36500"]
            key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", draft / "key.pem"]
            run("openssl", "req", "-x509", *subject, *key, "-out", draft / CERTIFICATE.name)  # type: ignore[arg-type]
            shutil.chown(draft / "key.pem", "vault", "vault")


def open_up() -> None:
    """After Vault starts: initialize it if it is new, unseal it, and grant what the play asks."""
    if not _when_ready(lambda client: client.sys.is_initialized()):
        if KEYS.exists():
            raise Problem(f"Vault's data is gone from {VOLUME}/raft. Restore it, or delete {KEYS} to start empty.")
        replace(INITIALIZING, "")
        with as_root() as client:
            write_json(KEYS, client.sys.initialize(secret_shares=1, secret_threshold=1))
    INITIALIZING.unlink(missing_ok=True)
    if not KEYS.exists():
        raise Problem(f"{KEYS} is gone, and Vault can't be unsealed without it. Restore it.")
    _when_ready(lambda client: client.sys.submit_unseal_key(read_json(KEYS)["keys_base64"][0]))
    _when_ready(lambda client: client.sys.list_mounted_secrets_engines())  # Raft has elected us.
    with as_root() as client:
        for _, fix in lacks(client):
            fix()


def lacks(client: hvac.Client) -> Iterator[tuple[str, Callable[[], object]]]:
    """How Vault differs from ACCESS, each with its remedy. A later one may count on the earlier being applied."""
    access = read_json(ACCESS)
    if f"{MOUNT}/" not in client.sys.list_mounted_secrets_engines()["data"]:
        yield f"the engine {MOUNT}/", partial(_mount, client)
    if "approle/" not in client.sys.list_auth_methods()["data"]:
        yield "AppRole logins", partial(client.sys.enable_auth_method, "approle")
    policies = client.sys.list_acl_policies()["data"]["keys"]
    wanted = {ROLE_PREFIX + host: _policy(paths) for host, paths in access["readers"].items()}
    for name, policy in wanted.items():
        if name not in policies or client.sys.read_acl_policy(name)["data"]["policy"] != policy:
            yield f"the policy {name}", partial(client.sys.create_or_update_acl_policy, name, policy)
        role = {"token_policies": [name], "token_type": "batch", "token_ttl": 120, "token_no_default_policy": True}
        if not role.items() <= (client.read(f"auth/approle/role/{name}") or {"data": {}})["data"].items():
            yield f"the AppRole {name}", partial(client.write_data, f"auth/approle/role/{name}", data=role)
    for path in access["tokens"]:
        if session.read(client, path) is None:
            yield f"the token {path}", partial(token, client, path)
    for name in policies:
        if name.startswith(ROLE_PREFIX) and name not in wanted:
            yield f"the removal of {name}", partial(_revoke, client, name)


def invite(host: str) -> dict[str, str]:
    """A host's new login, wrapped: what passes through Ansible opens once, for a minute. Its old ones end."""
    role = ROLE_PREFIX + host
    with as_root() as client:
        with suppress(hvac.exceptions.InvalidPath):
            for accessor in client.auth.approle.list_secret_id_accessors(role)["data"]["keys"]:
                client.auth.approle.destroy_secret_id_accessor(role, accessor)
        wrapped = client.auth.approle.generate_secret_id(role, wrap_ttl=60)
        return {
            "url": client.url,
            "role_id": client.auth.approle.read_role_id(role)["data"]["role_id"],
            "wrapping_token": wrapped["wrap_info"]["token"],
            "certificate": CERTIFICATE.read_text(),
        }


def token(client: hvac.Client, path: str) -> str:
    """A client's token, made if it has none."""
    if (value := session.read(client, path)) is None:
        session.write(client, path, value := secrets.token_urlsafe(32))
    return value


def revoke_token(client: hvac.Client, path: str) -> str:
    if session.read(client, path) is None:
        raise Problem(f"{path.rpartition('/')[2]} has no token")
    client.delete(f"{MOUNT}/metadata/{path}")
    return path


def _policy(paths: list[str]) -> str:
    rules = {f"{MOUNT}/data/{path}": {"capabilities": ["read"]} for path in paths}
    rules |= {f"{MOUNT}/metadata/{path}": {"capabilities": ["list"]} for path in paths if path.endswith("/*")}
    return json.dumps({"path": rules}, sort_keys=True)


def _mount(client: hvac.Client) -> None:
    client.sys.enable_secrets_engine("kv", path=MOUNT, options={"version": "2"})
    _when_ready(lambda client: session.names(client, "tokens"))  # A new engine refuses requests for a moment.


def _revoke(client: hvac.Client, role: str) -> None:
    """A host has left the site. Its login and tokens end; the secrets that were set for it stay."""
    client.auth.approle.delete_role(role)
    for service in session.names(client, "tokens"):
        client.delete(f"{MOUNT}/metadata/tokens/{service}{role.removeprefix(ROLE_PREFIX)}")
    client.sys.delete_acl_policy(role)


def _when_ready(request: Callable[[hvac.Client], Any]) -> Any:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            with as_root() as client:
                return request(client)
        except Problem:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)

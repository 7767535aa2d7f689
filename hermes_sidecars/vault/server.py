"""Our own Vault, on its host: its certificate, its first start, and unsealing."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import hvac

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted, read_json, replace, write_json
from hermes_sidecars.programs import run
from hermes_sidecars.vault import grants
from hermes_sidecars.vault.session import Place, Session, connect

ACCESS = Path("/etc/vault/access.json")
VOLUME = Path("/var/lib/vault")
KEYS = VOLUME / "keys/init.json"
INITIALIZING = VOLUME / "keys/initializing"
CERTIFICATE = VOLUME / "tls/cert.pem"
START_SECONDS = 60


def as_root() -> AbstractContextManager[Session]:
    place = Place(read_json(ACCESS)["url"], CERTIFICATE.read_text())
    return connect(place, read_json(KEYS, {}).get("root_token", ""), 60)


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
        with as_root() as vault:
            write_json(KEYS, vault.client.sys.initialize(secret_shares=1, secret_threshold=1))
    INITIALIZING.unlink(missing_ok=True)
    if not KEYS.exists():
        raise Problem(f"{KEYS} is gone, and Vault can't be unsealed without it. Restore it.")
    _when_ready(lambda client: client.sys.submit_unseal_key(read_json(KEYS)["keys_base64"][0]))
    _when_ready(lambda client: client.sys.list_mounted_secrets_engines())  # Raft has elected us.
    with as_root() as vault:
        for _, fix in lacks(vault):
            fix()


def everything() -> dict[str, bytes]:
    """For a backup. The secrets can go into any Vault; the other two have whatever else was put into this one."""
    with as_root() as vault:
        files = {"secrets.json": json.dumps(vault.dump()).encode(), "init.json": KEYS.read_bytes()}
        return files | {"raft.snap": vault.client.sys.take_raft_snapshot().content}


def lacks(vault: Session) -> Iterator[grants.Lack]:
    """How Vault differs from ACCESS, each with its remedy. A later one may count on the earlier being applied."""
    if f"{vault.place.mount}/" not in vault.client.sys.list_mounted_secrets_engines()["data"]:
        yield f"the engine {vault.place.mount}/", partial(_mount, vault)
    if "approle/" not in vault.client.sys.list_auth_methods()["data"]:
        yield "AppRole logins", partial(vault.client.sys.enable_auth_method, "approle")
    yield from grants.lacks(vault, read_json(ACCESS))


def _mount(vault: Session) -> None:
    vault.client.sys.enable_secrets_engine("kv", path=vault.place.mount, options={"version": "2"})
    _when_ready(lambda _: vault.names("tokens"))  # A new engine refuses requests for a moment.


def _when_ready(request: Callable[[hvac.Client], Any]) -> Any:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            with as_root() as vault:
                return request(vault.client)
        except Problem:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)

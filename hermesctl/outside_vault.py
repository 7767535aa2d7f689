"""The user's own Vault, as the operator reaches it: with the token of `vault login`, VAULT_TOKEN, or an AppRole."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.vault.session import Place, Session, connect
from hermesctl.settings.hosts import url_of
from hermesctl.site import Site


def place(site: Site, values: Mapping[str, Any], site_id: str | None = None) -> Place:
    mount, path, approle, namespace = (
        (values[f"vault_{n}"] or "").strip("/") for n in ("mount", "path", "approle_mount", "namespace")
    )
    ca = (site.folder / Path(values["vault_ca"]).expanduser()).read_text("utf-8-sig") if values["vault_ca"] else ""
    url, roles = url_of(values, "vault_address"), f"hermes-homelab-{site.id}-"
    return Place(url, ca, namespace, mount, f"{path}/{site_id or site.id}/", approle, roles)


@contextmanager
def as_operator(where: Place) -> Iterator[Session]:
    saved = (file.read_text() for name in (".vault-token", ".bao-token") if (file := Path.home() / name).exists())
    token = (os.environ.get("VAULT_TOKEN") or os.environ.get("BAO_TOKEN") or next(saved, "")).strip()
    role = [os.environ.get(f"VAULT_{name}_ID") for name in ("ROLE", "SECRET")]
    if not token and not all(role):
        raise Problem(
            f"log in to {where.url} with `vault login`, or set VAULT_TOKEN, or VAULT_ROLE_ID and VAULT_SECRET_ID"
        )
    with connect(where, token, timeout=30) as session:
        if all(role):
            session.client.auth.approle.login(*role, mount_point=where.approle)
        yield session


def read(site: Site, values: Mapping[str, Any], path: str) -> str:
    """A secret of the operator's, anywhere in the mount."""
    with as_operator(replace(place(site, values), folder="")) as session:
        if (value := session.read(path.strip("/"))) is None:
            raise Problem(f"Vault has no {session.place.mount}/{path}")
        return value

"""A connection to Vault, whose failures are told in plain words."""

import ssl
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import hvac
import requests

from hermes_sidecars.errors import Problem


@dataclass(frozen=True)
class Place:
    """Where a site's secrets are. The defaults are our own Vault's."""

    url: str
    certificate: str
    """Empty for the system's own authorities."""
    namespace: str = ""
    mount: str = "hermes"
    """A KV version 2 engine. Each secret is a path with the one field `value`."""
    folder: str = ""
    approle: str = "approle"
    roles: str = "hermes-"
    """Before a host's name, that of its policy and its AppRole."""


@dataclass(frozen=True)
class Session:
    client: hvac.Client
    place: Place

    def read(self, path: str) -> str | None:
        try:
            secret = self.client.secrets.kv.v2.read_secret_version(
                self.place.folder + path, mount_point=self.place.mount, raise_on_deleted_version=True
            )
        except hvac.exceptions.InvalidPath:
            return None
        if not isinstance(value := secret["data"]["data"].get("value"), str):
            raise Problem(f"{self.place.mount}/{self.place.folder}{path} in Vault has no text in a field named value")
        return value

    def write(self, path: str, value: str) -> None:
        self.load({path: {"value": value}})

    def delete(self, path: str) -> None:
        self.client.delete(self.api_path("metadata", path))

    def names(self, folder: str) -> list[str]:
        return list((self.client.list(self.api_path("metadata", folder)) or {"data": {"keys": []}})["data"]["keys"])

    def dump(self, folder: str = "") -> dict[str, dict[str, Any]]:
        """Every secret, by its path, with all its fields."""
        found: dict[str, dict[str, Any]] = {}
        for path in (folder + name for name in self.names(folder)):
            if path.endswith("/"):
                found |= self.dump(path)
            elif (secret := self.client.read(self.api_path("data", path))) and secret["data"]["data"]:
                found[path] = secret["data"]["data"]
        return found

    def load(self, secrets: Mapping[str, Mapping[str, Any]]) -> None:
        for path, fields in secrets.items():
            self.client.write_data(self.api_path("data", path), data={"data": fields})

    def api_path(self, kind: str, path: str) -> str:
        return f"{self.place.mount}/{kind}/{self.place.folder}{path}"


@contextmanager
def connect(place: Place, token: str = "", timeout: int = 5) -> Iterator[Session]:
    with requests.Session() as session, tempfile.NamedTemporaryFile("w") as ca:
        print(place.certificate, file=ca, flush=True)
        session.trust_env = False
        session.verify = ca.name if place.certificate else ssl.get_default_verify_paths().cafile or True
        options = {"verify": session.verify, "timeout": timeout, "namespace": place.namespace or None}
        try:
            yield Session(hvac.Client(place.url, token, session=session, **options), place)
        except hvac.exceptions.VaultDown:
            raise Problem("Vault is sealed") from None
        except requests.exceptions.SSLError:
            raise Problem(f"Vault at {place.url} has a certificate that isn't trusted. Check vault_ca") from None
        except requests.RequestException:
            raise Problem(f"Vault at {place.url} is down or out of reach") from None
        except hvac.exceptions.VaultError as error:
            raise Problem(f"Vault refused: {' '.join(str(error).split())}") from None

"""A connection to Vault, whose failures are told in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hvac
import requests

from hermes_sidecars.errors import Problem

MOUNT = "hermes"
"""A KV version 2 engine. Each secret is a path with the one field `value`."""


@contextmanager
def connect(url: str, ca: Path, token: str = "", timeout: int = 5) -> Iterator[hvac.Client]:
    session = requests.Session()
    session.trust_env, session.verify = False, str(ca)
    try:
        yield hvac.Client(url, token, verify=str(ca), timeout=timeout, session=session)
    except hvac.exceptions.VaultDown:
        raise Problem("Vault is sealed") from None
    except requests.exceptions.SSLError:
        raise Problem(f"Vault at {url} has a certificate that {ca} doesn't vouch for") from None
    except requests.RequestException:
        raise Problem(f"Vault at {url} is down or out of reach") from None
    except hvac.exceptions.VaultError as error:
        raise Problem(f"Vault refused: {' '.join(str(error).split())}") from None
    finally:
        session.close()


def read(client: hvac.Client, path: str) -> str | None:
    try:
        secret = client.secrets.kv.v2.read_secret_version(path, mount_point=MOUNT, raise_on_deleted_version=True)
    except hvac.exceptions.InvalidPath:
        return None
    value = secret["data"]["data"].get("value")
    if not isinstance(value, str):
        raise Problem(f"{MOUNT}/{path} in Vault has no text in a field named value")
    return value


def write(client: hvac.Client, path: str, value: str) -> None:
    client.secrets.kv.v2.create_or_update_secret(path, {"value": value}, mount_point=MOUNT)


def names(client: hvac.Client, folder: str) -> list[str]:
    try:
        return list(client.secrets.kv.v2.list_secrets(folder, mount_point=MOUNT)["data"]["keys"])
    except hvac.exceptions.InvalidPath:
        return []

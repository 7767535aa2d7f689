"""The router's control API, as a host's commands and checks call it."""

from pathlib import Path
from typing import Any

from hermes_sidecars import http, operations
from hermes_sidecars.files import read_json
from hermes_sidecars.router.config import ADMIN, CONFIG
from hermes_sidecars.vault import delivered


def call(path: str, body: Any = None) -> Any:
    """The router's own host has the admin's token. An agent's has one that may only look, and choose the model."""
    if config := read_json(CONFIG):
        url, token = config["url"], read_json(Path(config["tokens"]))[ADMIN]
    else:
        config = read_json(operations.CONFIG)
        url, token = config["router"], delivered.value(config["token"])
    return http.request(url.removesuffix("/v1") + path, token, body, 5 if body is None else 86400)

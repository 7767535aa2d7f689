"""The router's control API, as its own host's commands and checks call it."""

from pathlib import Path
from typing import Any

from hermes_sidecars import http
from hermes_sidecars.files import read_json
from hermes_sidecars.router.config import ADMIN, CONFIG


def call(path: str, body: Any = None) -> Any:
    config = read_json(CONFIG)
    token = read_json(Path(config["tokens"]))[ADMIN]
    return http.request(config["url"].removesuffix("/v1") + path, token, body, 5 if body is None else 86400)

"""Filters, each a pure function of hermesctl's."""

from collections.abc import Callable
from typing import Any

from hermesctl.settings import access


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"vault_access": access.vault_access, "env_paths": access.env_paths}

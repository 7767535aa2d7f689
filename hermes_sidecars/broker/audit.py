"""A line before each of the broker's actions, and a line after it. What can't be logged isn't done."""

import functools
import json
import os
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError

from fieldkit_mcp.services import Down
from hermes_sidecars.broker.redaction import Secrets
from hermes_sidecars.errors import Problem

MAX_BYTES, MAX_VALUE = 50 << 20, 300
Tool = Callable[..., Awaitable[Any]]


class Audit:
    def __init__(self, file: Path, secrets: Secrets) -> None:
        self._file, self._secrets = file, secrets

    def watching(self, tool: Tool) -> Tool:
        @functools.wraps(tool)
        async def call(**arguments: Any) -> Any:
            try:
                self._write(tool.__name__, "asked", arguments)
                result = await tool(**arguments)
            except (Problem, Down, OSError) as refusal:
                self._write(tool.__name__, "refused", {"why": refusal})
                raise ToolError(self._secrets.mask(str(refusal))) from None  # The SDK hides any other error's text.
            self._write(tool.__name__, "done", {"summary": getattr(result, "summary", "")})
            return result

        return call

    def _write(self, tool: str, event: str, details: dict[str, Any]) -> None:
        # Our own secrets go before a value is cut, since half of one would no longer be known.
        short = {name: self._secrets.mask(str(value))[:MAX_VALUE] for name, value in details.items() if value}
        entry = {"at": datetime.now(UTC).isoformat(timespec="seconds"), "tool": tool, "event": event}
        if self._file.exists() and self._file.stat().st_size > MAX_BYTES:
            self._file.replace(self._file.with_suffix(".1.jsonl"))
        with self._file.open("a") as log:
            print(json.dumps(entry | {"details": {n: self._secrets.redact(v) for n, v in short.items()}}), file=log)
            log.flush()
            os.fsync(log.fileno())

"""What `hermes --turn` prints: {output, usage, session}."""

from typing import Any


def failure(reply: dict[str, Any]) -> str | None:
    """Why the turn didn't complete, if it didn't."""
    if reply["usage"]["completed"] and not reply["usage"]["failed"] and reply["output"]:
        return None
    return str(reply["output"] or reply["usage"].get("failure") or "there was no answer")

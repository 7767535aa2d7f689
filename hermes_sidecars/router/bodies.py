"""A request's JSON. Its parameters are read and written again, so that no spelling of one gets past the guardrails.

Its bulk, which no guardrail looks at, is checked for its syntax and passed on as it came.
"""

import re
from typing import Any

from msgspec import DecodeError, Raw, json

BULK = {"messages", "tools", "prompt", "input", "documents"}
_FIELDS, _ITEMS = json.Decoder(dict[str, Raw]), json.Decoder(list[Raw])
_LIST, _LIST_OR_TEXT = re.compile(rb"\[\s*[^\s\]]"), re.compile(rb'\[\s*[^\s\]]|"[^"]')
_SHAPE_THE_PROMPT = "tools", "reasoning_effort", "chat_template_kwargs"

encode = json.encode


def decode(data: bytes) -> dict[str, Any]:
    try:
        return {name: raw if name in BULK else json.decode(raw) for name, raw in _FIELDS.decode(data).items()}
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"The body isn't a JSON object: {error}") from None


def without_bulk(body: dict[str, Any]) -> dict[str, Any]:
    """Once it is encoded, one copy is enough: a generation is long. A retry takes it back with `bulk_of`."""
    return {name: value for name, value in body.items() if name not in BULK}


def bulk_of(data: bytes) -> dict[str, Any]:
    return {name: raw for name, raw in _FIELDS.decode(data).items() if name in BULK}


def has(body: dict[str, Any], name: str) -> bool:
    """Whether that part of its bulk is there, of the right type, and not empty."""
    return bool((_LIST_OR_TEXT if name in ("prompt", "input") else _LIST).match(body.get(name, b"")))


def prefix_of(body: dict[str, Any]) -> dict[str, Any] | None:
    """What an agent's turns all begin with, as a request that has a server read it and cache it."""
    try:
        first = json.decode(_ITEMS.decode(body["messages"])[0], type=dict)
    except DecodeError, UnicodeError, RecursionError:
        return None
    if not has(body, "tools") or first.get("role") not in ("system", "developer"):
        return None
    kept = {name: body[name] for name in _SHAPE_THE_PROMPT if name in body} | {"tools": body["tools"].copy()}
    return {**kept, "messages": [first, {"role": "user", "content": "."}], "max_tokens": 1}

"""What a model must show before it gets the alias."""

import json
from contextlib import suppress
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.router.backends import Backend

ATTEMPTS = 2  # Sampling is random.
_CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL_CALL = {
    "messages": [{"role": "user", "content": "What is the weather in Oslo right now?"}],
    "tools": [
        {
            "type": "function",
            "function": {"name": "get_weather", "description": "The current weather in a city.", "parameters": _CITY},
        }
    ],
    "max_tokens": 2048,
}


async def prove(backend: Backend, seconds: float) -> None:
    """It has the context that Hermes was told of, and it calls a tool."""
    try:
        await backend.check_context()
        for _ in range(ATTEMPTS):
            message = (await _complete(backend, TOOL_CALL, seconds))["choices"][0]["message"]
            for call in message.get("tool_calls") or []:
                if call["function"]["name"] == "get_weather" and "city" in json.loads(call["function"]["arguments"]):
                    return
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Problem(f"its answer isn't in OpenAI's format: {error!r}") from None
    raise Problem(f"asked for a tool call, it said {str(message.get('content'))[:200]!r}")


async def warm(backend: Backend, prefix: dict[str, Any], seconds: float) -> None:
    with suppress(Problem):  # A cold model is slower, but no worse.
        await _complete(backend, prefix, seconds)


async def _complete(backend: Backend, request: dict[str, Any], seconds: float) -> Any:
    body = backend.config.guardrails.apply({**request, "model": backend.config.model})
    return await backend.call(f"{backend.config.url}/chat/completions", body, seconds)

"""What a model's requests must keep to, whatever the client asks. A server's own defaults yield to the client."""

from dataclasses import dataclass
from typing import Any

_LENGTHS = "max_tokens", "max_completion_tokens", "n_predict"
# Each is one server's way to switch thinking off, or to sample outside the bounds.
_THINKING = "think", "reasoning", "enable_thinking", "reasoning_budget", "thinking_budget_tokens"
_SIDE_DOORS = "dynatemp_range", "mirostat", "samplers", "ignore_eos"


@dataclass(frozen=True)
class Guardrails:
    thinking: bool
    max_tokens: int
    sampling: dict[str, dict[str, float]]
    """Parameter → its min, default and max."""

    def apply(self, request: dict[str, Any]) -> dict[str, Any]:
        """A copy of a completion request, within bounds. Raises ValueError for a parameter of the wrong type."""
        body = {key: value for key, value in request.items() if key not in (*_LENGTHS, *_THINKING, *_SIDE_DOORS)}
        asked = (_number(request, name) for name in _LENGTHS)
        body["max_tokens"] = int(min([self.max_tokens, *(length for length in asked if length and length >= 1)]))
        for name, bounds in self.sampling.items():
            value = _number(request, name)
            body[name] = bounds["default"] if value is None else min(max(value, bounds["min"]), bounds["max"])
        if "messages" in body:
            template = body.get("chat_template_kwargs") or {}
            if not isinstance(template, dict):
                raise ValueError("chat_template_kwargs must be an object")
            body["chat_template_kwargs"] = {**template, "enable_thinking": self.thinking}
            if not self.thinking:
                body["reasoning_effort"] = "none"
            elif body.get("reasoning_effort") == "none":
                del body["reasoning_effort"]
        return body


def _number(request: dict[str, Any], name: str) -> float | None:
    value = request.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float | None):
        raise ValueError(f"{name} must be a number")
    return value

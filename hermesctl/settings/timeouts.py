"""One timeout gives the whole chain: serving > router > client, so that the client alone decides to give up.

Each link measures silence, not total time.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from hermesctl.settings import agent, durations
from hermesctl.settings.mistakes import Key, Mistake

OVERRIDES = "brain_timeout_overrides"
ATTEMPTS = 2
"""Hermes tries a call this often with its retries at their least. At its defaults they multiply to 18."""
MAX_TURNS = 90
_CLIENT_KEYS = "request_timeout_seconds", "stale_timeout_seconds"


@dataclass(frozen=True)
class Chain:
    client: int
    router: int
    serving: int

    @property
    def idle_turn(self) -> int:
        """For Hermes's timers around a model call, which must outlast all its attempts."""
        return ATTEMPTS * self.serving + 60

    def for_roles(self) -> dict[str, Any]:
        # A stop waits for what is under way: an answer that keeps coming, or a turn of many answers.
        stops = {"stop": 4 * self.serving, "drain": MAX_TURNS * self.client}
        # fieldkit answers "still running" before the client would give up on it.
        return {**asdict(self), **stops, "tool": round(self.client * 0.8, 1)}

    def hermes_config(self) -> dict[str, Any]:
        auxiliary = agent.known_keys()["config"]["auxiliary"]
        return {
            "providers": {"custom": dict.fromkeys(_CLIENT_KEYS, self.client)},
            "agent": {
                "api_max_retries": 1,
                "gateway_timeout": self.idle_turn,
                "gateway_timeout_warning": self.serving,
                "restart_drain_timeout": self.for_roles()["drain"],
            },
            "auxiliary": {task: {"timeout": self.client} for task, keys in auxiliary.items() if "timeout" in keys}
            | {"transient_retries": 0},
        }

    def hermes_environment(self) -> dict[str, int]:
        client = "API_TIMEOUT", "API_CALL_STALE_TIMEOUT", "STREAM_READ_TIMEOUT", "STREAM_STALE_TIMEOUT"
        return {
            **{f"HERMES_{name}": self.client for name in (*client, "LOCAL_STREAM_STALE_TIMEOUT")},
            "HERMES_STREAM_RETRIES": 0,
            "HERMES_CRON_TIMEOUT": self.idle_turn,
            "HERMES_CONCURRENT_TOOL_TIMEOUT_S": self.idle_turn,
        }


def derive(timeout: str, overrides: Mapping[str, str | None]) -> Chain:
    links = {"client": durations.seconds(timeout, ("brain_timeout",))}
    margin = min(max(links["client"] // 10, 3), 60)
    for inner, outer in ("client", "router"), ("router", "serving"):
        text = overrides.get(outer)
        links[outer] = durations.seconds(text, (OVERRIDES, outer)) if text else links[inner] + margin
        if links[outer] <= links[inner]:
            raise Mistake(
                (OVERRIDES, outer),
                f"is {links[outer]} s, and would cut a generation that the {inner} gives {links[inner]} s. "
                "Make it longer, or remove it.",
            )
    return Chain(**links)


def check_hermes_overrides(chain: Chain, config: Mapping[str, Any]) -> None:
    """hermes_agent_config can invert the chain too."""
    remedy = "Remove it, and set brain_timeout."
    inner: list[Key] = [("providers", "custom", name) for name in _CLIENT_KEYS]
    for key in [*inner, *(("auxiliary", task, "timeout") for task in config.get("auxiliary", {}))]:
        if (seconds := _number_at(config, key)) and seconds >= chain.router:
            raise Mistake((agent.CONFIG, *key), f"is {seconds}, but the router gives up at {chain.router} s. {remedy}")
    key = "agent", "gateway_timeout"
    if (seconds := _number_at(config, key)) and seconds <= chain.client:
        raise Mistake((agent.CONFIG, *key), f"is {seconds}, and would end a turn within {chain.client} s. {remedy}")


def _number_at(value: Any, key: Key) -> float | None:
    for part in key:
        value = value.get(part) if isinstance(value, dict) else None
    return value if isinstance(value, int | float) else None

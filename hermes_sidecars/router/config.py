"""The router's configuration, as the play writes it."""

from dataclasses import dataclass
from pathlib import Path

from hermes_sidecars.files import read_json
from hermes_sidecars.router.guardrails import Guardrails
from hermes_sidecars.router.schedule import Phase

CONFIG = Path("/etc/llm-router/config.json")
ADMIN = "health"
"""The client that may move the alias. Only the router's own host has its token."""
BROKER = ".broker"
"""Ends the name of a client that may raise and lower its own lane."""
OPERATOR = ".operator"
"""Ends the name of a client that may choose the model: an agent's root helper."""
BACKGROUND = ".memory"
"""Ends the name of a client that gives way to the others."""
RESIDENT = "embedding", "reranker"


@dataclass(frozen=True)
class ModelConfig:
    name: str
    kind: str
    """chat, which may have the alias; expert, for the lane alone; embedding or reranker."""
    url: str
    model: str
    """What the backend calls it."""
    identity: str
    """Changes with the weights or the context, which then need proving again."""
    context: int
    guardrails: Guardrails
    key: str | None = None
    """The name of its API key in `Config.keys`."""
    loader: str | None = None
    """For one of our units: its host's loader."""
    memory: int = 0
    expertise: str | None = None

    @property
    def resident(self) -> bool:
        """It is small, and stays loaded."""
        return self.kind in RESIDENT


@dataclass(frozen=True)
class Config:
    alias: str
    url: str
    models: dict[str, ModelConfig]
    schedule: list[Phase]
    first_best: str
    """What `best` means until a bake-off has run."""
    always_swap: bool
    timeouts: dict[str, float]
    agents: list[str]
    tokens: Path
    keys: Path
    state: Path

    @classmethod
    def read(cls, file: Path) -> Config:
        data = read_json(file)
        models = {
            name: ModelConfig(name=name, **{**model, "guardrails": Guardrails(**model["guardrails"])})
            for name, model in data["models"].items()
        }
        paths = {name: Path(data[name]) for name in ("tokens", "keys", "state")}
        return cls(**{**data, **paths, "models": models, "schedule": [Phase(**phase) for phase in data["schedule"]]})

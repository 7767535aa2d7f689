"""The models behind the alias."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fieldkit_mcp.memory import footprint
from hermes_sidecars.errors import Problem
from hermesctl.settings.mistakes import Key, Mistake, show
from hermesctl.store.releases import Release, releases
from hermesctl.store.survey import Source, Survey, survey

ALIAS = "ai-default"
CONTEXT_FLOOR = 64_000
"""Hermes refuses less."""
DEFAULT_CONTEXT = 65536
CAPABLE_PARAMETERS = 3e9
PROMPT_CACHE_MIB = 1024
FIRST_PORT = 8100
STARTER = {
    "source": "ibm-granite/granite-4.0-350m",
    "quant": "Q8_0",
    "revision": "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
}


@dataclass(frozen=True)
class Model:
    name: str
    source: Source
    asked_context: int | None
    port: int

    @cached_property
    def survey(self) -> Survey:
        try:
            return survey(self.source)
        except Problem as problem:
            raise Mistake(("brain_models", self.name, "source"), f"can't be used: {problem}") from None

    @property
    def is_starter(self) -> bool:
        return self.survey.parameters < CAPABLE_PARAMETERS

    @property
    def context(self) -> int:
        trained = self.survey.shape.trained_context
        if self.asked_context or self.is_starter:  # A starter's lean prompts stay far below either figure.
            return self.asked_context or DEFAULT_CONTEXT
        if trained < CONTEXT_FLOOR:
            raise Mistake(
                ("brain_models", self.name),
                f"was trained for {trained} tokens of context, and Hermes needs {CONTEXT_FLOOR}. Choose another "
                f"model, or set its context to {DEFAULT_CONTEXT} and accept worse answers in long sessions.",
            )
        return min(trained, DEFAULT_CONTEXT)

    @property
    def memory(self) -> int:
        return footprint(self.survey.shape, self.survey.weights, self.context).total + (PROMPT_CACHE_MIB << 20)

    @property
    def download(self) -> int:
        return 0 if self.source.is_path else sum(file.size for file in self.survey.files)

    @property
    def tools(self) -> list[Release]:
        """What putting it in the store takes."""
        return [releases()[name] for name in ("converter", "llama-source") if self.survey.needs_converting]

    def for_roles(self) -> dict[str, Any]:
        return {
            "folder": str(self.source.folder),
            "gguf": str(self.source.folder / self.survey.served_names[0]),
            "port": self.port,
            "context": self.context,
            "prompt_cache_mib": PROMPT_CACHE_MIB,
            "starter": self.is_starter,
        }


def models(declared: Mapping[str, Mapping[str, Any]], site: Path) -> dict[str, Model]:
    chosen = declared or {"starter": STARTER}
    return {name: _model(name, fields, site, port) for port, (name, fields) in enumerate(chosen.items(), FIRST_PORT)}


def _model(name: str, fields: Mapping[str, Any], site: Path, port: int) -> Model:
    key = ("brain_models", name)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name) or name.lower() in (ALIAS, "best"):
        raise Mistake(key, f"can't be a model's name. Use letters, digits, . _ and -, and neither best nor {ALIAS}.")
    context = fields.get("context")
    if context is not None and not CONTEXT_FLOOR <= context <= 1 << 24:
        raise Mistake((*key, "context"), f"is {context}. Hermes needs {CONTEXT_FLOOR} or more: try {DEFAULT_CONTEXT}.")
    quant = fields["quant"].upper() if fields.get("quant") else None
    source = Source(_location(fields["source"], site, (*key, "source")), quant, fields.get("revision"))
    if missing := [file for file in source.local_files() if not file.exists()]:
        raise Mistake((*key, "source"), f"is one part of a model, and {missing[0]} is missing. Put all its parts there.")
    return Model(name, source, context, port)


def _location(text: str, site: Path, key: Key) -> str:
    repository = text.removeprefix("https://huggingface.co/").removeprefix("hf.co/").rstrip("/")
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository) and not text.endswith(".gguf"):
        return repository
    path = site / Path(text).expanduser()
    if not text or not path.exists():
        raise Mistake(key, f"is {show(text)}, which is not a hub's ORG/REPO, and there is nothing at {path}.")
    return str(path.absolute())

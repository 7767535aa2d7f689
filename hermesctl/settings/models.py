"""One entry of brain_models: a model that we serve, or one on a server that exists already."""

import hashlib
import re
import stat
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fieldkit_mcp.memory import footprint
from hermes_sidecars.errors import Problem
from hermes_sidecars.router.config import RESIDENT
from hermes_sidecars.vault import dotenv
from hermesctl.settings import defaults
from hermesctl.settings.mistakes import Key, Mistake, show, suggest
from hermesctl.store.survey import Source, Survey, survey

CONTEXT_FLOOR = 64_000
"""Hermes refuses less."""
DEFAULT_CONTEXT = 65536
EXPERT_CONTEXT = 16384
TRANSFORMERS_BYTES = 500_000_000
"""PyTorch and Transformers, before any weights."""
CAPABLE_PARAMETERS = 3e9
SAMPLERS = "temperature top_p top_k min_p presence_penalty frequency_penalty repeat_penalty repetition_penalty"
GUEST_FOLDERS, GUEST_NOTES = Path("/srv/models"), Path("/srv/notes")


@dataclass(frozen=True)
class Model:
    name: str
    fields: Mapping[str, Any]

    @property
    def key(self) -> Key:
        return "brain_models", self.name

    @property
    def is_chat(self) -> bool:
        return bool(self.fields["kind"] == "chat")

    @property
    def is_resident(self) -> bool:
        return self.fields["kind"] in RESIDENT

    @property
    def is_starter(self) -> bool:
        return bool(self.fields["starter"])

    @property
    def context(self) -> int:
        return self.fields["context"] or CONTEXT_FLOOR

    def for_router(self, url: str, model: str, *identity: object) -> dict[str, Any]:
        usual = defaults.STARTER_SAMPLING if self.is_starter else defaults.SAMPLING
        sampling = {**usual, **{name: _bounds(v) for name, v in self.fields["sampling"].items()}}
        return {
            "kind": self.fields["kind"],
            "expertise": self.fields["expertise"],
            "url": url,
            "model": model,
            "identity": hashlib.sha256(repr((url, model, self.context, *identity)).encode()).hexdigest()[:16],
            "context": self.context,
            "guardrails": {**{name: self.fields[name] for name in ("thinking", "max_tokens")}, "sampling": sampling},
        }


@dataclass(frozen=True)
class Remote(Model):
    url: urllib.parse.SplitResult

    @property
    def loopback_port(self) -> int | None:
        """Its port, if it is on the operator's own machine, which is not a guest's loopback."""
        local = self.url.hostname in ("localhost", "127.0.0.1", "0.0.0.0")
        return (self.url.port or 80) if local else None


@dataclass(frozen=True)
class Served(Model):
    source: Source
    host: str

    @cached_property
    def survey(self) -> Survey:
        try:
            return survey(self.source)
        except Problem as problem:
            raise Mistake((*self.key, "source"), f"can't be used: {problem}") from None

    @property
    def is_starter(self) -> bool:
        chosen = self.fields["starter"]
        return self.survey.parameters < CAPABLE_PARAMETERS if chosen is None else bool(chosen)

    @property
    def context(self) -> int:
        trained = self.survey.shape.trained_context
        if not self.is_chat:
            return self.fields["context"] or min(trained, 2048 if self.is_resident else EXPERT_CONTEXT)
        if self.fields["context"] or self.is_starter:  # A starter's lean prompts stay far below either figure.
            return self.fields["context"] or DEFAULT_CONTEXT
        if trained < CONTEXT_FLOOR:
            raise Mistake(
                self.key,
                f"was trained for {trained} tokens of context, and Hermes needs {CONTEXT_FLOOR}. Choose another "
                f"model, or set its context to {DEFAULT_CONTEXT} and accept worse answers in long sessions.",
            )
        return min(trained, DEFAULT_CONTEXT)

    @property
    def memory(self) -> int:
        if self.survey.on_transformers:
            return self.survey.weights + TRANSFORMERS_BYTES
        return footprint(self.survey.shape, self.survey.weights, self.context, self.fields["slots"]).total

    @property
    def gguf(self) -> Path:
        return self.source.folder / self.survey.served_names[0]

    @property
    def download(self) -> int:
        return 0 if self.source.is_path else sum(file.size for file in self.survey.files)

    @property
    def disk(self) -> int:
        return 0 if self.source.in_place and not self.survey.needs_converting else self.survey.weights


def model_of(name: str, fields: Mapping[str, Any], site: Path, hosts: list[str], folders: list[Path]) -> Model:
    key = "brain_models", name
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name) or name.lower() in ("ai-default", "best"):
        raise Mistake(key, "can't be a model's name. Use letters, digits, . _ and -, and neither best nor ai-default.")
    if bool(fields["source"]) == bool(fields["url"]):
        raise Mistake(key, "needs a source (a hub repository or a path) or the url of a server, and not both.")
    for field in ["quant", "revision", "host"] if fields["url"] else ["model", "api_key"]:
        if fields[field]:
            raise Mistake((*key, field), f"has no meaning beside {'url' if fields['url'] else 'source'}. Remove it.")
    floor = CONTEXT_FLOOR if fields["kind"] == "chat" else 1
    for field, low, high in ("context", floor, 1 << 24), ("max_tokens", 16, 1 << 20), ("slots", 1, 64):
        if fields[field] is not None and not low <= fields[field] <= high:
            raise Mistake((*key, field), f"is {fields[field]}, and must be from {low} to {high}.")
    _check_sampling(fields["sampling"], (*key, "sampling"))
    if fields["url"]:
        if not fields["model"]:
            raise Mistake(key, "needs model: the name that its server knows it by.")
        if fields["api_key"] and dotenv.refusal_of_name(fields["api_key"]):
            remedy = "Write a NAME in capitals, and store the key with `hermesctl secret set NAME`."
            raise Mistake((*key, "api_key"), f"must be a secret's name, not the key itself. {remedy}")
        return Remote(name, fields, base_url(fields["url"], (*key, "url")))
    if not hosts:
        raise Mistake((*key, "source"), "needs a host to serve it. Add one to gpu_hosts in hosts.yml.")
    if (host := fields["host"] or hosts[0]) not in hosts:
        raise Mistake((*key, "host"), f"is {show(host)}, which is not in gpu_hosts. {suggest(host, hosts)}")
    return Served(name, fields, _source(fields, site, folders, (*key, "source")), host)


def base_url(text: str, key: Key) -> urllib.parse.SplitResult:
    """With or without its scheme and its /v1."""
    try:
        url = urllib.parse.urlsplit(text if "://" in text else f"http://{text}")
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0 and not re.search(r"[\s?#]", text)
    except ValueError:
        usable = False
    if "@" in text:
        raise Mistake(key, "holds a password. Remove it, and name a secret in api_key.")
    if not usable:
        raise Mistake(key, f"is {show(text)}, which is not an address like http://box:11434/v1.")
    return url._replace(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/v1")


def _source(fields: Mapping[str, Any], site: Path, folders: list[Path], key: Key) -> Source:
    text, quant = fields["source"], fields["quant"].upper() if fields["quant"] else None
    reranks = fields["kind"] == "reranker"
    repository = text.removeprefix("https://huggingface.co/").removeprefix("hf.co/").rstrip("/")
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository) and not text.endswith(".gguf"):
        return Source(repository, quant, fields["revision"], reranks=reranks)
    path = site / Path(text).expanduser()
    if not path.exists():
        raise Mistake(key, f"is {show(text)}, which is not a hub's ORG/REPO, and there is nothing at {path}.")
    files = Source(str(path)).local_files()
    if missing := [file for file in files if not file.exists()]:
        raise Mistake(key, f"is one part of a model, and {missing[0]} is missing. Put all its parts there.")
    ggufs = [file.resolve() for file in files if file.suffix == ".gguf"]
    folder = next((f for f in folders if ggufs and all(file.is_relative_to(f) for file in ggufs)), None)
    for file in ggufs if folder else []:
        for part in (p for p in (file, *file.parents) if folder and p.is_relative_to(folder)):
            if not part.stat().st_mode & (stat.S_IROTH if part == file else stat.S_IXOTH):
                raise Mistake(key, f"is served in place, but a guest may not read {part}. Run: chmod -R o+rX {folder}")
    in_place = [str(folder), str(GUEST_FOLDERS / folder.name)] if folder else None
    return Source(str(path), quant, in_place=in_place, reranks=reranks)


def _bounds(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else dict.fromkeys(("min", "default", "max"), value)


def _check_sampling(sampling: Mapping[str, Any], key: Key) -> None:
    for name, value in sampling.items():
        if name not in SAMPLERS.split():
            raise Mistake((*key, name), f"is not a sampling parameter. {suggest(name, SAMPLERS.split())}")
        numbers = [_bounds(value).get(bound) for bound in ("min", "default", "max")]
        if len(_bounds(value)) != 3 or any(type(n) not in (int, float) for n in numbers) or sorted(numbers) != numbers:  # type: ignore[type-var]
            remedy = "Give a number, or {min: 0.3, default: 0.6, max: 1.0} in rising order."
            raise Mistake((*key, name), f"is {show(value)}. {remedy}")

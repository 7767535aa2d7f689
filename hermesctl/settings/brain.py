"""The whole brain: its models, its schedule, its timeouts, and the hosts' share of each."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fieldkit_mcp.hardware import Hardware
from hermes_sidecars.router.schedule import Phase
from hermesctl.progress import gigabytes
from hermesctl.settings import defaults, rotation, schema, timeouts
from hermesctl.settings.mistakes import Key, Mistake, show
from hermesctl.settings.models import Model, Remote, Served, model_of
from hermesctl.store.releases import Release, releases, tuned_llama

ALIAS = "ai-default"
MODEL_PORTS = range(8300, 8700)
MAX_MODELS = 64
NOTES = "fieldkit_notes"


@dataclass(frozen=True)
class Brain:
    models: dict[str, Model]
    schedule: list[Phase]
    chain: timeouts.Chain
    folders: list[Path]
    notes: Path | None
    hardware: Mapping[str, Hardware]
    """Of each GPU host."""
    build: str
    always_swap: bool
    ports: Mapping[str, int]

    @property
    def chat(self) -> list[Model]:
        return [model for model in self.models.values() if model.is_chat]

    @property
    def remote(self) -> list[Remote]:
        return [model for model in self.models.values() if isinstance(model, Remote)]

    @property
    def api_keys(self) -> list[str]:
        return sorted({model.fields["api_key"] for model in self.remote} - {None})

    def served(self, host: str | None = None) -> list[Served]:
        return [m for m in self.models.values() if isinstance(m, Served) and host in (None, m.host)]

    def llama(self, host: str) -> Release:
        hardware = self.hardware[host]
        if self.build == "tuned" or (hardware.gpus and hardware.architecture != "x86_64"):
            return tuned_llama(hardware)
        return releases(hardware.architecture)["llama-cuda" if hardware.gpus else "llama"]

    def memory(self, host: str) -> int:
        """What a host needs between flips: the models that stay loaded, and the largest of the rest."""
        passing = [model.memory for model in self.served(host) if not model.is_resident]
        return max(passing, default=0) + sum(model.memory for model in self.served(host) if model.is_resident)

    def neighbours(self, host: str) -> list[str]:
        """The models whose work slows a measurement on `host`. Local guests share the machine with its own servers."""
        return [model.name for model in (*self.served(host), *(m for m in self.remote if m.loopback_port))]

    def check_fit(self) -> None:
        """This is the first to need the models' own facts, and so perhaps the hub. Nothing is downloaded."""
        for host, hardware in self.hardware.items():
            if self.memory(host) > hardware.memory:
                model = max(self.served(host), key=lambda model: model.memory)
                raise Mistake(
                    model.key,
                    f"needs {gigabytes(self.memory(host))}: {gigabytes(model.survey.weights)} of weights, and the rest "
                    f"for {model.context} tokens of context and what runs beside it. {host} has "
                    f"{gigabytes(hardware.memory)}. Choose a smaller model or quant.",
                )

    def for_agents(self) -> dict[str, Any]:
        """Hermes is told what holds for every model that the alias may move to."""
        rotating = {phase.model for phase in self.schedule}
        return {
            "alias": ALIAS,
            "context": min(model.context for model in self.chat),
            "max_tokens": min(model.fields["max_tokens"] for model in self.chat),
            "starter": any(m.is_starter for m in self.chat if rotating & {m.name, "best"}),
            "timeouts": self.chain.for_roles(),
            "hermes_config": self.chain.hermes_config(),
            "hermes_environment": self.chain.hermes_environment(),
        }

    def units(self, host: str) -> dict[str, Any]:
        return {
            model.name: {
                **{field: model.fields[field] for field in ("kind", "slots")},
                "folder": str(model.source.folder),
                "gguf": None if model.survey.on_transformers else str(model.gguf),
                "port": self.model_ports[model.name],
                "context": model.context,
            }
            for model in self.served(host)
        }

    def for_router(self, listens_on: Mapping[str, str], machine: str | None) -> dict[str, Any]:
        """`listens_on` is each GPU host's address for its models; `machine` is the operator's, as guests reach it."""
        models = {}
        for remote in self.remote:
            url = (
                remote.url._replace(netloc=f"{machine}:{remote.loopback_port}")
                if machine and remote.loopback_port
                else remote.url
            )
            models[remote.name] = remote.for_router(url.geturl(), remote.fields["model"]) | {
                "key": remote.fields["api_key"]
            }
        for model in self.served():
            host = f"http://{listens_on[model.host]}"
            models[model.name] = model.for_router(
                f"{host}:{self.model_ports[model.name]}/v1", model.name, str(model.gguf)
            )
            models[model.name] |= {"key": "llama", "loader": f"{host}:{self.ports['loader']}", "memory": model.memory}
        return {
            "alias": ALIAS,
            "models": models,
            "schedule": [asdict(phase) for phase in self.schedule],
            "first_best": rotation.first_best(self.schedule, [model.name for model in self.chat]),
            "always_swap": self.always_swap,
            "timeouts": self.chain.for_roles(),
        }

    @cached_property
    def model_ports(self) -> dict[str, int]:
        """By name, so that adding one model moves no other."""
        taken: dict[str, int] = {}
        for name in sorted(self.models):
            start = zlib.crc32(name.encode()) % len(MODEL_PORTS)
            taken[name] = next(p for p in (*MODEL_PORTS[start:], *MODEL_PORTS) if p not in taken.values())
        return taken


def brain_of(settings: Mapping[str, Any], site: Path, hardware: Mapping[str, Hardware], mounts: bool = True) -> Brain:
    """`mounts` is whether the GPU hosts are local guests, into which this machine's folders can be mounted."""
    declared, phases = settings["brain_models"], settings[rotation.KEY]
    if not declared:
        if not hardware:
            raise Mistake(
                ("brain_models",), "is empty, and gpu_hosts has no host for a default. Add a model with a url."
            )
        declared = _conformed(defaults.models_for(next(iter(hardware.values()))))
        phases = defaults.ROTATION if phases is None else phases
    if notes := _notes(settings[NOTES], site, bool(hardware), mounts):
        kinds = {fields["kind"] for fields in declared.values()}
        lacking = {name: fields for name, fields in defaults.RETRIEVAL.items() if fields["kind"] not in kinds}
        for name in lacking.keys() & declared.keys():
            raise Mistake(("brain_models", name), f"has a name that {NOTES} needs. Give it a kind, or another name.")
        declared = declared | _conformed(lacking)
    if len({name.lower() for name in declared}) != len(declared) or len(declared) > MAX_MODELS:
        raise Mistake(("brain_models",), f"must have at most {MAX_MODELS} names, that differ in more than their case.")
    texts = settings["brain_model_folders"]
    folders = _folders(texts, site) if mounts else [_there(t, ("brain_model_folders", n)) for n, t in enumerate(texts)]
    models = {
        name: model_of(name, fields, site, list(hardware), folders if mounts else [])
        for name, fields in declared.items()
    }
    if not (chat := [name for name, model in models.items() if model.is_chat]):
        raise Mistake(("brain_models",), "has no model of the kind chat. Add one.")
    schedule = rotation.phases([{"at": "00:00", "model": chat[0]}] if phases is None else phases, chat)
    chain = timeouts.derive(settings["brain_timeout"], settings[timeouts.OVERRIDES])
    always_swap = settings["brain_swap"] == "always"
    return Brain(
        models, schedule, chain, folders, notes, hardware, settings["brain_build"], always_swap, settings["host_ports"]
    )


def _conformed(models: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {name: schema.conform(f, schema.item_options("brain_models") or {}, {}) for name, f in models.items()}


def _there(text: str, key: Key) -> Path:
    if not re.fullmatch(r"(/[\w.@+-]+)+/?", text):
        raise Mistake(key, f"is {show(text)}. It is a folder on the GPU host: give its full path, with no spaces.")
    return Path(text)


def _notes(text: str | None, site: Path, has_gpu_host: bool, mounts: bool) -> Path | None:
    if not text:
        return None
    if not has_gpu_host:
        raise Mistake((NOTES,), "needs fieldkit, which runs on a GPU host. Add one to gpu_hosts in hosts.yml.")
    if not mounts:
        return _there(text, (NOTES,))
    if not (folder := (site / Path(text).expanduser()).resolve()).is_dir() or not str(folder).isprintable():
        raise Mistake((NOTES,), f"is {show(text)}, and {folder} is not a folder.")
    if folder.stat().st_mode & 0o005 != 0o005:
        raise Mistake((NOTES,), f"is {show(text)}, which a guest may not read. Run: chmod -R o+rX {folder}")
    return folder


def _folders(texts: list[str], site: Path) -> list[Path]:
    folders: list[Path] = []
    for index, text in enumerate(texts):
        folder = (site / Path(text).expanduser()).resolve()
        if not folder.is_dir() or not str(folder).isprintable() or not folder.name:
            raise Mistake(("brain_model_folders", index), f"is {show(text)}, and {folder} is not a folder of models.")
        if folder.name in [other.name for other in folders]:
            raise Mistake(
                ("brain_model_folders", index), "has the same last name as another. List their parent instead."
            )
        folders.append(folder)
    return folders

"""Learn what a model is, and what it will take, without downloading it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

lazy import huggingface_hub as hub
lazy from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from fieldkit_mcp import gguf, safetensors
from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.memory import Shape, shape_of_gguf
from fieldkit_mcp.quants import BITS_PER_WEIGHT
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json, write_json
from hermesctl.paths import MODELS, USER_CACHE

DEFAULT_QUANT = "Q8_0"


@dataclass(frozen=True)
class Source:
    """Where a model comes from, as the settings give it."""

    location: str
    quant: str | None = None
    revision: str | None = None
    in_place: list[str] | None = None
    """The mounted folder that it lies in: its path on this machine, and in the guest."""
    reranks: bool = False
    name: str = ""
    """Of its folder, where that was worked out on the machine that has its files."""

    @property
    def is_path(self) -> bool:
        return self.location.startswith("/")

    @property
    def folder(self) -> Path:
        """Its place in the store. A file that changes on disk gets a new one."""
        if self.name:
            return MODELS / self.name
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in self.local_files()]
        digest = hashlib.sha256(json.dumps([asdict(self), stamps]).encode()).hexdigest()[:8]
        label = "-".join(filter(None, [Path(self.location).name.removesuffix(".gguf"), self.quant]))
        return MODELS / f"{re.sub(r'[^a-z0-9._]+', '-', label.lower()).strip('-.')[:60]}-{digest}"

    def by_name(self) -> dict[str, Path]:
        folder = Path(self.location) if Path(self.location).is_dir() else Path(self.location).parent
        return {str(file.relative_to(folder)): file for file in self.local_files()}

    def local_files(self) -> list[Path]:
        path = Path(self.location)
        if not self.is_path:
            return []
        if path.is_dir():
            return list(safetensors.listing(path).values())
        return [path.with_name(name) for name in gguf.parts_of(path.name)]


@dataclass(frozen=True)
class File:
    name: str
    size: int
    sha256: str | None = None


@dataclass(frozen=True)
class Survey:
    files: list[File]
    commit: str | None
    weights: int
    """Bytes, as served."""
    parameters: int
    shape: Shape
    on_transformers: bool = False
    """Its safetensors are served as they are: see roles/brain/files/reranker.py."""

    @property
    def needs_converting(self) -> bool:
        return self.files[0].name.endswith(".safetensors") and not self.on_transformers

    @property
    def served_names(self) -> list[str]:
        """llama.cpp is given the first, and finds the other parts by their names."""
        if self.needs_converting or len(self.files) == 1:
            return ["model.gguf"]
        return gguf.parts_of(f"model-00001-of-{len(self.files):05}.gguf")

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Survey:
        return cls(**{**data, "files": [File(**file) for file in data["files"]], "shape": Shape(**data["shape"])})


def survey(source: Source) -> Survey:
    """A model that the store has, or that this user has surveyed, needs no word with the hub."""
    remembered = USER_CACHE / "surveys" / f"{source.folder.name}.json"
    if known := read_json(source.folder / "survey.json") or read_json(remembered):
        return Survey.from_json(known)
    try:
        found = _survey_path(source) if source.is_path else _survey_repository(source)
    except Refusal as refusal:
        raise Problem(f"{source.location}: {refusal}") from None
    write_json(remembered, asdict(found))
    return found


@contextmanager
def hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except Problem, Refusal:
        raise
    except Exception as error:  # The client raises its own errors, its HTTP library's and the system's.
        cause = " ".join(str(error).split())[:300]
        raise Problem(
            f"could not fetch {repository} from the model hub: {cause}\n"
            "Check its name and the network. A gated or private model needs HF_TOKEN in the environment."
        ) from None


def _survey_path(source: Source) -> Survey:
    files = source.by_name()
    listing = [File(name, file.stat().st_size) for name, file in files.items()]
    if Path(source.location).is_file():
        header = gguf.read_header(Path(source.location))
        return Survey(listing, None, header.file_bytes, header.parameters, shape_of_gguf(header))
    return _choose(source, listing, None, lambda name: files[name].read_bytes(), lambda n: gguf.read_header(files[n]))


def _survey_repository(source: Source) -> Survey:
    def stream(name: str) -> Iterator[bytes]:
        url = hub.hf_hub_url(source.location, name, revision=commit)
        headers = build_hf_headers()
        with hub.get_session().stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as response:
            response.raise_for_status()
            yield from response.iter_bytes(8 << 20)

    def header(name: str) -> gguf.Header:
        start = b""
        for chunk in stream(name):
            start += chunk
            try:
                return gguf.parse_header(start)
            except gguf.CutOff:
                continue
        raise Refusal(f"{name} ends inside its header")

    with hub_errors(source.location):
        commit = hub.model_info(source.location, revision=source.revision, timeout=60).sha
        listing = [
            File(entry.path, entry.size, entry.lfs.sha256 if entry.lfs else None)
            for entry in hub.list_repo_tree(source.location, revision=commit, recursive=True)
            if isinstance(entry, hub.RepoFile)
        ]
        return _choose(source, listing, commit, lambda name: b"".join(stream(name)), header)


def _choose(
    source: Source,
    listing: list[File],
    commit: str | None,
    read: Callable[[str], bytes],
    header_of: Callable[[str], gguf.Header],
) -> Survey:
    """Prefer a ready GGUF of the wanted quantization; else take the safetensors."""
    quant = source.quant or DEFAULT_QUANT
    by_name = {file.name: file for file in listing}
    ggufs = sorted(n for n in by_name if n.endswith(".gguf") and n == gguf.parts_of(n)[0] and "mmproj" not in n.lower())
    wanted = re.compile(rf"(^|[-_./]){re.escape(quant)}(-\d{{5}}-of-\d{{5}})?\.gguf$", re.IGNORECASE)
    matches = ggufs if len(ggufs) == 1 and not source.quant else [name for name in ggufs if wanted.search(name)]
    if len(matches) > 1:
        raise Refusal(f"quant {quant} fits {', '.join(matches)}. Set quant to more of the name that you mean.")
    if matches:
        if lacking := [name for name in gguf.parts_of(matches[0]) if name not in by_name]:
            raise Refusal(f"{lacking[0]} is missing")
        files = [by_name[name] for name in gguf.parts_of(matches[0])]
        header, size = header_of(matches[0]), sum(file.size for file in files)
        # Only the first part's header was read. The others are taken to be as dense.
        parameters = header.parameters * size // header.file_bytes if header.tensor_bytes else size
        return Survey(files, commit, size, parameters, shape_of_gguf(header))

    if not (found := safetensors.checkpoint({file.name: file.size for file in listing}, read)):
        offer = f" Set quant to one of: {', '.join(ggufs)}" if ggufs else ""
        raise Refusal(f"it has no {quant} GGUF, and no safetensors with a config.json to convert.{offer}")
    if quant not in BITS_PER_WEIGHT:
        raise Refusal(f"safetensors can't be converted to {quant}. Set quant to one of: {', '.join(BITS_PER_WEIGHT)}")
    weights = found.tensor_bytes if source.reranks else int(found.parameters * BITS_PER_WEIGHT[quant] / 8)
    return Survey(
        [by_name[name] for name in found.inputs], commit, weights, found.parameters, found.shape, source.reranks
    )

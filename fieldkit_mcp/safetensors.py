"""A Transformers model, as a folder or a hub repository: what llama.cpp's converter may see of it, and its size."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.memory import Shape, shape_of_config

CONVERTER = "convert_hf_to_gguf.py"
# Data only. The converter would run a repository's Python, and unpickle its .bin files.
_DATA = {".json", ".jinja", ".model", ".tiktoken", ".txt"}
_OTHERS = {"README.md", "1_Pooling/config.json"}  # The licence, and how an embedder pools.
MAX_CONFIG_BYTES = 16 << 20


@dataclass(frozen=True)
class Checkpoint:
    inputs: list[str]
    parameters: int
    tensor_bytes: int
    shape: Shape


def listing(folder: Path) -> dict[str, Path]:
    names = sorted({*(file.name for file in folder.iterdir()), *_OTHERS})
    return {name: folder / name for name in names if (folder / name).is_file()}


def checkpoint(sizes: Mapping[str, int], read: Callable[[str], bytes]) -> Checkpoint | None:
    """From each file's name and size. None if they aren't a Transformers model's."""
    top = [name for name in sizes if "/" not in name]
    tensors = [name for name in top if name.startswith("model") and name.endswith(".safetensors")]
    if not tensors or "config.json" not in sizes:
        return None
    try:
        config = json.loads(read("config.json")) if sizes["config.json"] <= MAX_CONFIG_BYTES else None
    except (ValueError, RecursionError) as error:
        raise Refusal(f"its config.json isn't JSON: {error}") from None
    shape, size = shape_of_config(config or {}), sum(sizes[name] for name in tensors)
    width = 4 if (config or {}).get("dtype", (config or {}).get("torch_dtype", "float32")) == "float32" else 2
    data = [name for name in sizes if name in _OTHERS or (name in top and PurePosixPath(name).suffix in _DATA)]
    return Checkpoint([*tensors, *data], size // width, size, shape)


def link(files: Mapping[str, Path], folder: Path) -> Path:
    """A folder that has these files and no others. The converter names the model after it."""
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(file)
    return folder

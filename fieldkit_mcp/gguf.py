"""Read a GGUF header without decoding its vocabulary, which is nearly all of it.

The format: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md
"""

import math
import mmap
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.quants import FILE_TYPES

MAX_HEADER_BYTES = 256 << 20
MAX_ENTRIES = 1 << 16
MAX_ARRAY = 1 << 21
_KEPT_ARRAY = 1024  # Up to here an array may hold a value per layer. Longer ones are vocabularies.

_STRING, _ARRAY = 8, 9
_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_BLOCKS = {  # ggml's type → (weights in a block, bytes in a block)
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24), 8: (32, 34), 9: (32, 40),
    10: (256, 84), 11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210), 15: (256, 292),
    16: (256, 66), 17: (256, 74), 18: (256, 98), 19: (256, 50), 20: (32, 18), 21: (256, 110), 22: (256, 82),
    23: (256, 136), 24: (1, 1), 25: (1, 2), 26: (1, 4), 27: (1, 8), 28: (1, 8), 29: (256, 56), 30: (1, 2),
    34: (256, 54), 35: (256, 66), 39: (32, 17), 40: (64, 36), 41: (128, 18),
}  # fmt: skip
_VARIANT = re.compile(rf"(^|[-_. ])({'|'.join(FILE_TYPES.values())}|fp16|fp32)$", re.IGNORECASE)
_SPLIT = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


class CutOff(Refusal):
    """The bytes end before the header, or the tensors it lists, do."""


@dataclass(frozen=True)
class Header:
    metadata: dict[str, Any]
    """A long array stands here as its length."""
    parameters: int
    tensor_bytes: int
    file_bytes: int
    """How long the file must be to hold every tensor."""

    @property
    def architecture(self) -> str:
        return str(self.metadata.get("general.architecture", ""))

    @property
    def variant(self) -> str | None:
        kind = self.metadata.get("general.file_type")
        return FILE_TYPES.get(kind) if isinstance(kind, int) else None

    def name_at(self, path: Path) -> str:
        """The model's name without its variant, fit for a file's. A file that is called model is asked inside."""
        name = _VARIANT.sub("", _SPLIT.sub("", path.name).removesuffix(".gguf"))
        if name.lower() in ("model", "ggml-model", ""):
            name = str(self.metadata.get("general.name", "model"))
        return re.sub(r"[^\w.]+", "-", name).strip("-.")[:100] or "model"


class _Reader:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        self.at = 0

    def skip(self, size: int) -> int:
        start, self.at = self.at, self.at + size
        if self.at > MAX_HEADER_BYTES:
            raise Refusal(f"its header claims more than {MAX_HEADER_BYTES >> 20} MiB")
        if self.at > len(self.data):
            raise CutOff("it ends inside its header")
        return start

    def take(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from("<" + layout, self.data, self.skip(struct.calcsize("<" + layout)))

    def count(self, layout: str, limit: int, what: str) -> int:
        (count,) = self.take(layout)
        if count > limit:
            raise Refusal(f"its header claims {count} {what}; the limit is {limit}")
        return int(count)

    def string(self) -> str:
        return self.data[self.skip(self.take("Q")[0]) : self.at].decode(errors="replace")

    def value(self, kind: int) -> Any:
        if kind == _STRING:
            return self.string()
        if kind != _ARRAY:
            return self.take(self._code(kind))[0]
        (kind,), count = self.take("I"), self.count("Q", MAX_ARRAY, "items in an array")
        if kind == _STRING:
            if count <= _KEPT_ARRAY:
                return [self.string() for _ in range(count)]
            self._skip_strings(count)
        elif count <= _KEPT_ARRAY:
            return list(self.take(f"{count}{self._code(kind)}"))
        else:
            self.skip(count * struct.calcsize(self._code(kind)))
        return count

    def _skip_strings(self, count: int) -> None:
        at, data, length_at = self.at, self.data, struct.Struct("<Q").unpack_from
        try:
            for _ in range(count):
                at += 8 + length_at(data, at)[0]
        except struct.error, OverflowError:
            at += 8  # Past the end, which skip() reports.
        self.skip(at - self.at)

    @staticmethod
    def _code(kind: int) -> str:
        if kind not in _SCALARS:
            raise Refusal(f"its header has a value of unknown type {kind}")
        return _SCALARS[kind]


def parse_header(data: bytes | mmap.mmap) -> Header:
    """Parse the start of a file. CutOff asks for more of it."""
    reader = _Reader(data)
    if reader.take("4s") != (b"GGUF",):
        raise Refusal("it doesn't start with GGUF's magic number")
    if (version := reader.take("I")[0]) not in (2, 3):
        raise Refusal(f"it is GGUF version {version}, and only 2 and 3 are read")
    tensors, keys = reader.count("Q", MAX_ENTRIES, "tensors"), reader.count("Q", MAX_ENTRIES, "keys")
    metadata = {reader.string(): reader.value(reader.take("I")[0]) for _ in range(keys)}

    parameters = tensor_bytes = end = 0
    for _ in range(tensors):
        name = reader.string()
        *dimensions, kind, offset = reader.take(f"{reader.count('I', 4, 'dimensions')}QIQ")
        if kind not in _BLOCKS:
            raise Refusal(f"its tensor {name[:80]!r} has the unknown type {kind}")
        size = math.prod(dimensions) // _BLOCKS[kind][0] * _BLOCKS[kind][1]
        parameters, tensor_bytes, end = parameters + math.prod(dimensions), tensor_bytes + size, max(end, offset + size)
    alignment = metadata.get("general.alignment", 32)
    if not isinstance(alignment, int) or alignment < 1:
        raise Refusal("its alignment isn't a positive number")
    return Header(metadata, parameters, tensor_bytes, reader.at + -reader.at % alignment + end)


def parts_of(name: str) -> list[str]:
    """The names of all the files of a model that may be split, in order."""
    split = _SPLIT.search(name)
    if not split:
        return [name]
    return [f"{name[: split.start()]}-{n:05}-of-{split[1]}.gguf" for n in range(1, max(int(split[1]), 1) + 1)]


def read_header(path: Path) -> Header:
    """The header of a whole model on disk, summed over its parts if it is split."""
    parts = [_read_part(path.with_name(name)) for name in parts_of(path.name)]
    sums = (sum(getattr(part, field) for part in parts) for field in ("parameters", "tensor_bytes", "file_bytes"))
    return Header(parts[0].metadata, *sums)


def _read_part(path: Path) -> Header:
    try:
        if not path.is_file() or not path.stat().st_size:
            raise Refusal("it is missing, empty or not a regular file")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            header = parse_header(data)
            if len(data) < header.file_bytes:
                raise CutOff(f"it is cut off: {len(data)} bytes of {header.file_bytes}")
    except (Refusal, OSError) as cause:
        raise Refusal(f"{path} is not a usable GGUF: {cause}") from None
    return header

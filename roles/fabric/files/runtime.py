"""One Fabric runtime: turns on standard input, and their results and artifacts on standard output, as JSON."""

import asyncio
import base64
import json
import os
import sys
from pathlib import Path
from typing import Any

from nemo_fabric import Fabric, FabricConfig

BASE = Path("/var/tmp")
"""The unit's own, and gone when it ends."""
MAX_ARTIFACT_BYTES = 128 << 20


async def converse(config: Any, turns: list[str]) -> list[Any]:
    results = []
    async with await Fabric().start_runtime(config, base_dir=BASE) as runtime:
        for text in turns:
            results.append((await runtime.invoke(input=text)).to_mapping())
            if results[-1]["status"] != "succeeded":
                break
    return results


def artifacts() -> tuple[dict[str, str], list[str]]:
    """The files, and the names of those left out. Hidden ones are Hermes's own home."""
    files, left_out, room = {}, [], MAX_ARTIFACT_BYTES
    for file in [*sorted((BASE / "artifacts").rglob("*")), *sorted((BASE / "workspace").rglob("*"))]:
        name = str(file.relative_to(BASE))
        if name.startswith("artifacts/.") or file.is_dir():
            continue
        if file.is_symlink() or not file.is_file() or not os.access(file, os.R_OK) or file.stat().st_size > room:
            left_out.append(name)
            continue
        room -= len(data := file.read_bytes())
        files[name] = base64.b64encode(masked(data)).decode()
    return files, left_out


def masked(data: bytes) -> bytes:
    for name in {"ROUTER_TOKEN", "FIELDKIT_TOKEN"} & os.environ.keys():
        data = data.replace(os.environ[name].encode(), b"********")
    return data


def main() -> None:
    (BASE / "workspace").mkdir()
    config = FabricConfig.from_mapping(json.loads(Path(sys.argv[1]).read_bytes()))
    results = asyncio.run(converse(config, json.load(sys.stdin)))
    files, left_out = artifacts()
    sys.stdout.buffer.write(masked(json.dumps({"results": results, "files": files, "left_out": left_out}).encode()))


if __name__ == "__main__":
    main()

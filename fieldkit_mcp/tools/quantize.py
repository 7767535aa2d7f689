"""quantize_gguf, by llama-quantize, after llama.cpp's converter if the source is safetensors."""

import asyncio
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from fieldkit_mcp import hardware, quants, safetensors
from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import read_header
from fieldkit_mcp.jobs import Report
from fieldkit_mcp.ledger import Ledger
from fieldkit_mcp.quants import BITS_PER_WEIGHT
from fieldkit_mcp.results import Result, gigabytes
from fieldkit_mcp.workbench import Workbench, locate, run

LADDER = ["Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0"]
SPARE_DISK = 200e6
DRAFT = ".fieldkit-draft"


class Output(BaseModel):
    variant: str
    path: str
    # An estimate while it is planned.
    size_gb: float
    state: Literal["planned", "written", "there already"]


class Quantized(Result):
    dry_run: bool | None = None
    outputs: list[Output] = []


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    parameters: int
    size: int
    bits: float
    inputs: dict[str, Path]
    """For the converter. Empty for a GGUF."""

    @property
    def origin(self) -> dict[str, object]:
        files = list(self.inputs.values()) or [self.path]
        return {"source": str(self.path), "changed": max(file.stat().st_mtime_ns for file in files)}

    def size_at(self, variant: str) -> float:
        """With room to spare: a small model's embeddings, which stay precise, are much of it."""
        return self.parameters * BITS_PER_WEIGHT[variant] / 8 + min(self.parameters / 2, 2e8)


async def quantize_gguf(
    bench: Workbench,
    report: Report,
    model_path: str,
    outdir: str,
    variants: list[str] | None = None,
    dry_run: bool = True,
) -> Quantized:
    source, folder, ledger = _source(bench, model_path), bench.resolve(outdir), Ledger(bench.state)
    smaller = [name for name in LADDER if BITS_PER_WEIGHT[name] < source.bits]
    targets = {name: folder / f"{source.name}-{name}.gguf" for name in quants.variants(variants or smaller)}
    if source.bits < 16 and (larger := [name for name in targets if BITS_PER_WEIGHT[name] >= source.bits]):
        raise Refusal(f"{source.path.name} is quantized already, and {larger[0]} would be no smaller and no better")
    if source.size > (memory := (await asyncio.to_thread(hardware.detect)).system_memory):
        raise Refusal(
            f"{source.path} is {gigabytes(source.size):g} GB, and won't fit {gigabytes(memory):g} GB of memory"
        )
    wanted = _missing(source, targets, ledger)
    if not dry_run:
        async with bench.turn("device", report):
            wanted = _missing(source, targets, ledger)
            await _write(source, wanted, folder, ledger, report)
    outputs = [
        Output(
            variant=name,
            path=str(path),
            size_gb=gigabytes(path.stat().st_size if path.exists() else source.size_at(name)),
            state="there already" if name not in wanted else "planned" if dry_run else "written",
        )
        for name, path in targets.items()
    ]
    sentences = [f"{output.path} is {output.state} ({output.size_gb:g} GB)." for output in outputs]
    sentences += ["Quantizing twice loses a little more than starting from F16."] if source.bits < 16 else []
    sentences += ["Nothing was written. To do it, set dry_run to false."] if dry_run else []
    return Quantized(summary=" ".join(sentences), dry_run=dry_run, outputs=outputs)


def _source(bench: Workbench, text: str) -> Source:
    if not (path := bench.resolve(text)).is_dir():
        path, header = bench.model(text)
        if header.variant not in quants.WRITTEN_BY_CONVERTER:
            raise Refusal(f"{path.name} is {header.variant or 'quantized'} already. Start from its F16, BF16 or Q8_0.")
        bits = BITS_PER_WEIGHT[header.variant]
        return Source(path, header.name_at(path), header.parameters, header.file_bytes, bits, {})
    files = safetensors.listing(path)
    bench.admit(*files.values())
    try:
        found = safetensors.checkpoint(
            {n: file.stat().st_size for n, file in files.items()}, lambda n: files[n].read_bytes()
        )
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal}") from None
    if not found:
        raise Refusal(f"{path} has no model.safetensors with a config.json. For a GGUF, name the file itself.")
    cached = path.parent.name == "snapshots"  # In the hub's cache: models--ORG--NAME/snapshots/COMMIT.
    name = re.sub(r"[^\w.]+", "-", path.parents[1].name.rpartition("--")[2] if cached else path.name).strip("-.")
    return Source(path, name or "model", found.parameters, found.tensor_bytes, 16, {n: files[n] for n in found.inputs})


def _missing(source: Source, targets: dict[str, Path], ledger: Ledger) -> dict[str, Path]:
    """The targets still to make. One that we made from this source stands, so that a ladder can be run again."""
    missing = {name: path for name, path in targets.items() if not os.path.lexists(path)}
    for path in (path for name, path in targets.items() if name not in missing):
        if not path.exists() or ledger.facts(path).get("origin") != source.origin:
            raise Refusal(f"{path} exists, and wasn't made here from this source. Choose another outdir, or move it.")
    for folder in {path.parent for path in missing.values()}:
        existing = next(place for place in (folder, *folder.parents) if place.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise Refusal(f"{existing} is not a folder that I can write to. Choose another outdir.")
        need = sum(map(source.size_at, missing)) + bool(source.inputs) * source.size + SPARE_DISK
        if need > (free := shutil.disk_usage(existing).free):
            raise Refusal(
                f"this needs {gigabytes(need):g} GB of disk in {existing}, and {gigabytes(free):g} GB is free"
            )
    return missing


async def _write(source: Source, targets: dict[str, Path], folder: Path, ledger: Ledger, report: Report) -> None:
    draft, original = folder / DRAFT, source.path
    shutil.rmtree(draft, ignore_errors=True)  # What a killed server left.
    if not targets:
        return
    locate("llama-quantize")
    draft.mkdir(parents=True)
    try:
        if source.inputs:
            original, inputs = draft / "converted.gguf", safetensors.link(source.inputs, draft / "in" / source.name)
            await run(safetensors.CONVERTER, "--outtype=auto", f"--outfile={original}", inputs, report=report)
        for name, target in targets.items():
            await run("llama-quantize", "--allow-requantize", original, draft / target.name, name, report=report)
            read_header(draft / target.name)
            if os.path.lexists(target):
                raise Refusal(f"{target} has appeared meanwhile, and was left as it is")
            (draft / target.name).rename(target)
            ledger.record(target, "origin", **source.origin)
    finally:
        shutil.rmtree(draft, ignore_errors=True)

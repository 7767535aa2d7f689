"""Put a surveyed model in the store as it will be served: copied, downloaded or converted."""

import re
import shutil
from dataclasses import asdict
from pathlib import Path

lazy import huggingface_hub as hub
lazy from huggingface_hub.utils.tqdm import disable_progress_bars

from fieldkit_mcp import safetensors
from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import read_header
from fieldkit_mcp.quants import WRITTEN_BY_CONVERTER
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted, write_json
from hermes_sidecars.programs import run
from hermesctl.paths import DOWNLOADS
from hermesctl.progress import gigabytes, step
from hermesctl.store import build
from hermesctl.store.releases import releases
from hermesctl.store.survey import DEFAULT_QUANT, Source, Survey, hub_errors


def ensure(source: Source, survey: Survey, llama: Path, parcels: Path | None = None) -> None:
    if source.folder.exists():
        return
    sent = {file.name: parcels / source.folder.name / file.name for file in survey.files} if parcels else None
    originals = sent or fetch(source, survey, DOWNLOADS / "hub")
    with drafted(source.folder) as draft:
        write_json(draft / "survey.json", asdict(survey), 0o644)
        if survey.on_transformers:
            for name, original in originals.items():
                (draft / name).parent.mkdir(exist_ok=True)
                _place(source, original.resolve(), draft / name)
            return
        if survey.needs_converting:
            _convert(source, originals, draft, llama)
        else:
            for original, name in zip(originals.values(), survey.served_names, strict=True):
                _place(source, original.resolve(), draft / name)
        try:
            header = read_header(draft / survey.served_names[0])
        except Refusal as refusal:
            raise Problem(f"{source.location}: {refusal}") from None
        for link in draft.glob("*.gguf"):
            if link.is_symlink() and source.in_place:  # Read as this machine sees it; served as the guest does.
                target = Path(source.in_place[1], link.readlink().relative_to(source.in_place[0]))
                link.unlink()
                link.symlink_to(target)
        # For the model's unit. What safetensors become is known only now.
        (draft / "model.env").write_text(f"ARCHITECTURE={re.sub(r'[^A-Za-z0-9_.-]', '', header.architecture)}\n")


def fetch(source: Source, survey: Survey, cache: Path) -> dict[str, Path]:
    if source.is_path:
        on_disk = source.by_name()
        return {file.name: on_disk[file.name] for file in survey.files}

    disable_progress_bars()
    originals, done, total = {}, 0, sum(file.size for file in survey.files)
    with step(f"Fetch {source.location}, {gigabytes(total)}") as detail, hub_errors(source.location):
        for file in survey.files:
            detail(f"{done / total:.0%}, {file.name}")
            path = hub.hf_hub_download(source.location, file.name, revision=survey.commit, cache_dir=cache)
            originals[file.name], done = Path(path), done + file.size
            if file.sha256:
                build.verify(Path(path), file.sha256)
    return originals


def _place(source: Source, original: Path, target: Path) -> None:
    """A download of ours is shared. A user's file is copied, unless its folder is mounted in the guest."""
    if source.in_place:
        target.symlink_to(original)
        return
    if original.is_relative_to(DOWNLOADS) and original.stat().st_dev == target.parent.stat().st_dev:
        target.hardlink_to(original)
    else:
        run("cp", "--reflink=auto", "--", original, target)
    target.chmod(0o644)


def _convert(source: Source, originals: dict[str, Path], draft: Path, llama: Path) -> None:
    quant = source.quant or DEFAULT_QUANT
    python, llama_source = (build.ensure(releases()[name]) for name in ("converter", "llama-source"))
    inputs = safetensors.link(originals, draft / Path(source.location).name)
    direct = quant in WRITTEN_BY_CONVERTER
    converted = draft / ("model.gguf" if direct else "unquantized.gguf")
    with step(f"Convert {source.location} to {quant}"):
        options = [f"--outtype={quant.lower() if direct else 'auto'}", f"--outfile={converted}"]
        script = llama_source / safetensors.CONVERTER
        # It leaves the bytecode of what it imports, which guests can't write for themselves.
        run(python / "bin/python", "-Es", script, *options, inputs, env={"HF_HUB_OFFLINE": "1"})
        if not direct:
            run(llama / "bin/llama-quantize", converted, draft / "model.gguf", quant)
            converted.unlink()
    shutil.rmtree(inputs)

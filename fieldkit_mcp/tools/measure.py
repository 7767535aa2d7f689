"""measure_gguf_throughput and measure_gguf_perplexity, by llama-bench and llama-perplexity."""

import asyncio
import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fieldkit_mcp import hardware
from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import Header, parts_of
from fieldkit_mcp.jobs import Report
from fieldkit_mcp.ledger import Ledger
from fieldkit_mcp.memory import footprint, shape_of_gguf
from fieldkit_mcp.results import Result, gigabytes
from fieldkit_mcp.services import Down
from fieldkit_mcp.workbench import Workbench, run

REPETITIONS = 3
CHUNK = 512
"""The context at which llama.cpp's users quote perplexity."""
MAX_CORPUS_BYTES = 64 << 20
Tokens = Annotated[int, Field(ge=1, le=32768)]


class Throughput(Result):
    prompt_tokens_per_second: float | None = None
    prompt_stddev: float | None = None
    generation_tokens_per_second: float | None = None
    generation_stddev: float | None = None
    note: str | None = None


class Perplexity(Result):
    perplexity: float | None = None
    standard_error: float | None = None
    note: str | None = None


async def measure_gguf_throughput(
    bench: Workbench, report: Report, gguf_path: str, n_gen: Tokens = 128, n_prompt: Tokens = 512
) -> Throughput:
    model, header = bench.model(gguf_path)
    options = ["-p", n_prompt, "-n", n_gen, "-r", REPETITIONS, "-fa", 1, "-o", "json", "--progress"]
    output, _, note = await _measure(bench, report, model, header, max(n_prompt, n_gen), "llama-bench", *options)
    prompt, generation = json.loads(output)
    reads, writes = round(prompt["avg_ts"], 1), round(generation["avg_ts"], 1)
    # A small model begins "The throughput is", and stops after one figure unless that sentence goes on.
    speeds = f"The throughput is {reads} tokens per second for prompt processing and {writes} tokens per second"
    result = Throughput(
        summary=f"{speeds} for generation. {note or ''}".strip(),
        prompt_tokens_per_second=reads,
        prompt_stddev=round(prompt["stddev_ts"], 1),
        generation_tokens_per_second=writes,
        generation_stddev=round(generation["stddev_ts"], 1),
        note=note,
    )
    device = (prompt["gpu_info"] or prompt["cpu_info"]).strip()
    method = f"llama-bench (build {prompt['build_number']}), generating {n_gen} tokens {REPETITIONS} times on {device}"
    Ledger(bench.state).record(
        model, "speed", value=writes, spread=result.generation_stddev, method=method, disturbed=bool(note)
    )
    return result


async def measure_gguf_perplexity(bench: Workbench, report: Report, gguf_path: str, corpus_path: str) -> Perplexity:
    (model, header), corpus = bench.model(gguf_path), bench.resolve(corpus_path)
    with tempfile.NamedTemporaryFile(suffix=".txt") as clean:  # Line ends and a byte-order mark would be tokens.
        clean.write(_text_of(corpus).encode())
        clean.flush()
        options = ["-f", clean.name, "-c", CHUNK, "-b", CHUNK, "-fa", "on", "--no-escape"]
        output, log, note = await _measure(bench, report, model, header, CHUNK, "llama-perplexity", *options)
    if short := re.search(r"tokenizes to only (\d+) tokens", log):  # It exits 0 all the same.
        raise Refusal(f"{corpus} has {short[1]} tokens, and perplexity needs at least {2 * CHUNK}")
    if not (final := re.search(r"Final estimate: PPL = ([\d.]+) \+/- ([\d.]+)", output + log)):
        raise Refusal(f"llama-perplexity gave no figure: {' '.join((output + log).split())[-300:]}")
    value, error = float(final[1]), float(final[2])
    method = f"llama-perplexity on {corpus.name}, in chunks of {CHUNK} tokens"
    Ledger(bench.state).record(model, "perplexity", value=value, spread=error, method=method, disturbed=False)
    return Perplexity(
        summary=f"Perplexity on {corpus.name} is {value}, give or take {error}. Lower is better.",
        perplexity=value,
        standard_error=error,
        note=note and "The brain was busy on the same device. That costs time, and doesn't change this figure.",
    )


async def _measure(
    bench: Workbench, report: Report, model: Path, header: Header, context: int, program: str, *options: object
) -> tuple[str, str, str | None]:
    """Returns the program's output and log, and a note if the brain used the device meanwhile."""
    need = footprint(shape_of_gguf(header), header.tensor_bytes, context).total
    async with bench.turn("device", report):
        if need > (free := (await asyncio.to_thread(hardware.detect)).free_memory):
            raise Refusal(
                f"{model.name} needs {gigabytes(need):g} GB of memory, and {gigabytes(free):g} GB is free. "
                "Unload another model, or measure a smaller variant."
            )
        before = await _activity(bench)
        with tempfile.TemporaryDirectory() as folder:  # llama-bench would read a comma in a path as a list of models.
            parts = parts_of(model.name)
            names = parts_of(f"model-00001-of-{len(parts):05}.gguf") if len(parts) > 1 else ["model.gguf"]
            for name, part in zip(names, parts, strict=True):
                Path(folder, name).symlink_to(model.with_name(part))
            output, log = await run(program, "-m", names[0], *options, report=report, cwd=Path(folder))
        after = await _activity(bench)
    busy = [name for name in bench.neighbours if after.get(name) != before.get(name) or before.get(name, [0, 0])[1]]
    note = f"The brain ({', '.join(busy)}) was busy on the same device, so these figures may be low."
    return output, log, note if busy and before and after else None


async def _activity(bench: Workbench) -> dict[str, list[int]]:
    """For each model, how many requests have begun and how many are running."""
    with suppress(Down):  # A router that is down gives the models no work.
        return dict((await bench.brain.control())["activity"]) if bench.brain and bench.neighbours else {}
    return {}


def _text_of(corpus: Path) -> str:
    if not corpus.is_file():
        raise Refusal(f"the corpus {corpus} is missing, or not a file")
    if corpus.stat().st_size > MAX_CORPUS_BYTES:
        raise Refusal(f"the corpus {corpus} is over {MAX_CORPUS_BYTES >> 20} MiB. A megabyte is plenty.")
    with suppress(UnicodeDecodeError):
        if (text := corpus.read_text(encoding="utf-8-sig")).strip() and "\0" not in text:
            return text
    raise Refusal(f"the corpus {corpus} is empty, or not UTF-8 text. Save it as UTF-8.")

"""measure_gguf_throughput, by llama-bench."""

import json
from typing import Annotated

from pydantic import BaseModel, Field

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import read_header
from fieldkit_mcp.workbench import Report, Workbench

REPETITIONS = 3
Tokens = Annotated[int, Field(ge=1, le=32768)]


class Throughput(BaseModel):
    summary: str
    """A small model repeats a sentence whole, but drops one of two bare numbers."""
    prompt_tokens_per_second: float
    prompt_stddev: float
    generation_tokens_per_second: float
    generation_stddev: float


async def measure_gguf_throughput(
    bench: Workbench, report: Report, gguf_path: str, n_gen: Tokens = 128, n_prompt: Tokens = 512
) -> Throughput:
    model = bench.resolve(gguf_path)
    read_header(model)
    if "," in str(model):
        raise Refusal(f"llama-bench reads a comma as a list of models. Rename {model}.")
    options = ["-p", n_prompt, "-n", n_gen, "-r", REPETITIONS, "-fa", 1, "-o", "json", "--progress"]
    prompt, generation = json.loads(await bench.run("llama-bench", "-m", model, *options, report=report))
    reads, writes = round(prompt["avg_ts"], 1), round(generation["avg_ts"], 1)
    return Throughput(
        summary=f"Prompt processing is {reads} tokens per second and generation is {writes} tokens per second.",
        prompt_tokens_per_second=reads,
        prompt_stddev=round(prompt["stddev_ts"], 1),
        generation_tokens_per_second=writes,
        generation_stddev=round(generation["stddev_ts"], 1),
    )

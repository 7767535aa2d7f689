"""spark_inference_envelope and spark_weight_footprint: what a model would take of this host's memory."""

import asyncio
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from fieldkit_mcp import hardware, sizes
from fieldkit_mcp.jobs import Report
from fieldkit_mcp.memory import footprint, shape_of_gguf, typical_shape
from fieldkit_mcp.results import Result, gigabytes
from fieldkit_mcp.workbench import Workbench

COMMON_PRECISIONS = ["fp16", "fp8", "Q4_K_M"]
CONTEXT = 65536
"""About the least that Hermes takes."""
Verdict = Literal["fits", "tight", "too large"]
_WORDS = {"fits": "it fits", "tight": "tight, but possible", "too large": "it does not fit"}


class Fit(BaseModel):
    dtype: str
    weights_gb: float
    kv_cache_gb: float
    total_gb: float
    headroom_gb: float
    verdict: Verdict
    longest_context: int


class Envelope(Result):
    params_b: float | None = None
    active_params_b: float | None = None
    context: int | None = None
    # Without a file to read, the layers are those usual at that size.
    kv_cache_estimated: bool = True
    memory_gb: float | None = None
    free_memory_gb: float | None = None
    precisions: list[Fit] = []


class Weights(Result):
    weights_gb: float | None = None
    bits_per_weight: float | None = None
    memory_gb: float | None = None
    headroom_gb: float | None = None


async def spark_inference_envelope(
    bench: Workbench, _: Report, model_size: Annotated[str, BeforeValidator(str)]
) -> Envelope:
    if from_file := model_size.strip().lower().endswith(".gguf"):
        header = bench.model(model_size)[1]
        size, shape = sizes.Size(header.parameters, None, [], None), shape_of_gguf(header)
        weights = {header.variant or "its own precision": header.tensor_bytes}
    else:
        size = sizes.read_size(model_size)
        shape = typical_shape(size.parameters, size.active)
        weights = {p: int(size.parameters * sizes.bits_of(p) / 8) for p in size.precisions or COMMON_PRECISIONS}
    host, context, fits = await asyncio.to_thread(hardware.detect), size.context or CONTEXT, []
    for dtype, weight in weights.items():
        need = footprint(shape, weight, context)
        lengths = (1 << power for power in range(24, 8, -1))
        fits.append(
            Fit(
                dtype=dtype,
                weights_gb=gigabytes(weight),
                kv_cache_gb=gigabytes(need.cache),
                total_gb=gigabytes(need.total),
                headroom_gb=gigabytes(host.memory - need.total),
                verdict=verdict(need.total, host.memory),
                longest_context=next((n for n in lengths if footprint(shape, weight, n).total <= host.memory), 0),
            )
        )
    billions = round(size.parameters / 1e9, 4)
    return Envelope(
        summary=" ".join(_sentence(billions, fit, context, host.memory) for fit in fits),
        params_b=billions,
        active_params_b=size.active and round(size.active / 1e9, 4),
        context=context,
        kv_cache_estimated=not from_file,
        memory_gb=gigabytes(host.memory),
        free_memory_gb=gigabytes(host.free_memory),
        precisions=fits,
    )


async def spark_weight_footprint(
    _: Workbench, __: Report, params_b: Annotated[float, Field(gt=0, le=1e5)], dtype: str = "fp16"
) -> Weights:
    bits, memory = sizes.bits_of(dtype), (await asyncio.to_thread(hardware.detect)).memory
    weights = params_b * 1e9 * bits / 8
    return Weights(
        summary=f"{params_b:g}B at {dtype} is {gigabytes(weights):g} GB of weights, before any KV cache. "
        f"This machine has {gigabytes(memory):g} GB.",
        weights_gb=gigabytes(weights),
        bits_per_weight=bits,
        memory_gb=gigabytes(memory),
        headroom_gb=gigabytes(memory - weights),
    )


def verdict(need: int, memory: int) -> Verdict:
    """Tight is over half: no other model of its size can load beside it."""
    return "too large" if need > memory else "tight" if 2 * need > memory else "fits"


def _sentence(billions: float, fit: Fit, context: int, memory: int) -> str:
    shorter = fit.verdict == "too large" and fit.longest_context
    return (
        f"{billions:g}B at {fit.dtype} is {fit.weights_gb:g} GB of weights, and {fit.total_gb:g} GB with "
        f"{context} tokens of context, of this machine's {gigabytes(memory):g} GB: {_WORDS[fit.verdict]}"
        + (f", but would with {fit.longest_context} tokens." if shorter else ".")
    )

"""The brain that a site gets when it names no models, and the guardrails that a model gets when it names none."""

from typing import Any

from fieldkit_mcp.hardware import Hardware

_GRANITE = {"source": "ibm-granite/granite-4.0-350m", "revision": "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"}
_QWEN = "unsloth/Qwen3-30B-A3B-Thinking-2507-GGUF"
_GPT_OSS_20B = {"source": "ggml-org/gpt-oss-20b-GGUF", "quant": "MXFP4"}
_GPT_OSS_120B = {"source": "ggml-org/gpt-oss-120b-GGUF", "quant": "MXFP4"}

# All but the starter are mixtures of experts that reason: few active weights keep an agent's many turns quick.
PAIRS: list[tuple[float, dict[str, dict[str, Any]]]] = [  # By the GPU memory that the larger needs.
    (78e9, {"large": _GPT_OSS_120B, "quick": {"source": _QWEN, "quant": "Q8_0"}}),
    (24e9, {"large": {"source": _QWEN, "quant": "IQ4_XS"}, "quick": _GPT_OSS_20B}),
    (16e9, {"large": _GPT_OSS_20B}),
    (0, {"large": {**_GRANITE, "quant": "F16"}, "quick": {**_GRANITE, "quant": "Q8_0"}}),
]
RETRIEVAL = {  # Small enough to stay loaded, and quick on a CPU. They are trained on English.
    "embedder": {"kind": "embedding", "quant": "F16", "source": "sentence-transformers/all-MiniLM-L6-v2"}
    | {"revision": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"},
    "reranker": {"kind": "reranker", "source": "cross-encoder/ms-marco-MiniLM-L6-v2"}
    | {"revision": "233902d25c440f23af6f7d6e94d2946bac0bee0a"},
}
ROTATION = [{"at": "00:00", "model": "large"}, {"at": "12:00", "model": "best"}]

SAMPLING = {  # Quantized reasoning models repeat themselves when greedy, and ramble when hot.
    "temperature": {"min": 0.3, "default": 0.6, "max": 1.0},
    "top_p": {"min": 0.5, "default": 0.95, "max": 0.95},
}
STARTER_SAMPLING = {  # A small model makes reliable tool calls only when greedy.
    "temperature": {"min": 0.0, "default": 0.0, "max": 0.7},
    "top_p": SAMPLING["top_p"],
}


def models_for(hardware: Hardware) -> dict[str, dict[str, Any]]:
    return next(pair for needs, pair in PAIRS if (hardware.memory if hardware.gpus else 0) >= needs)

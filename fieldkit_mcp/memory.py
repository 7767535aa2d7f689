"""The memory that llama.cpp takes for a model: weights, the cache of its context, and compute buffers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import Header

_BATCH = 512  # llama.cpp's default micro-batch.
_F16, _F32 = 2, 4
_MAX_LAYERS = 1024
# In these architectures, only the last of each so many layers sees past the sliding window.
_WINDOW_PERIODS = {"gemma2": 2, "gemma3": 6, "gemma3n": 5, "gpt-oss": 2, "cohere2": 4, "olmo2": 4, "exaone4": 4}


@dataclass(frozen=True)
class Shape:
    """What decides a model's memory, besides its weights."""

    trained_context: int
    vocabulary: int
    width: int
    cache_per_token: int
    """Bytes, over the layers that see the whole context."""
    window: int = 0
    windowed_per_token: int = 0
    """Over those that see only the last `window` tokens."""
    state: int = 0
    """Over the recurrent layers, whatever the context."""


@dataclass(frozen=True)
class Footprint:
    weights: int
    cache: int
    compute: int

    @property
    def total(self) -> int:
        return self.weights + self.cache + self.compute


def footprint(shape: Shape, weights: int, context: int, slots: int = 1) -> Footprint:
    """With flash attention and an F16 cache, as we serve. `context` is per slot."""
    cells, windowed = (-(-n // 256) * 256 for n in (context, min(context, shape.window + _BATCH)))
    cache = (shape.cache_per_token * cells + shape.windowed_per_token * windowed + shape.state) * slots
    # The buffer holds a batch's attention mask, at two precisions, and later its logits.
    mask = cells * (_F32 + _F16) if shape.cache_per_token else 0
    return Footprint(weights, cache, _BATCH * (max(shape.vocabulary * _F32, mask) + 4 * shape.width * _F32))


def shape_of_gguf(header: Header) -> Shape:
    def value(key: str, default: Any = None) -> Any:
        return header.metadata.get(f"{header.architecture}.{key}", default)

    def per_layer(key: str, default: Any = None) -> list[int]:
        found = value(key, default)
        return [int(n) for n in found] if isinstance(found, list) else [int(found)] * layers

    def last_of_each(period: int) -> list[bool]:
        return [(layer + 1) % period == 0 for layer in range(layers)]

    try:
        layers, width = min(int(value("block_count")), _MAX_LAYERS), int(value("embedding_length"))
        heads = per_layer("attention.head_count", 0)
        head = width // max(*heads, 1)
        key, latent = int(value("attention.key_length", head)), value("attention.key_length_mla")
        pair = key + (0 if latent else int(value("attention.value_length", head)))  # A latent key holds its value.
        attends = last_of_each(int(value("full_attention_interval", 1)))
        cached = [
            n * pair * _F16 * a for n, a in zip(per_layer("attention.head_count_kv", heads), attends, strict=True)
        ]
        window = int(value("attention.sliding_window", 0))
        pattern = (
            value("attention.sliding_window_pattern", _WINDOW_PERIODS.get(header.architecture, 1)) if window else 1
        )
        slides = pattern if isinstance(pattern, list) else [not last for last in last_of_each(int(pattern) or 1)]
        windowed = sum(size for size, slide in zip(cached, slides, strict=True) if slide)
        kernel, inner, size, groups = (
            int(value(f"ssm.{n}", 0)) for n in ("conv_kernel", "inner_size", "state_size", "group_count")
        )
        state = cached.count(0) * (max(kernel - 1, 0) * (inner + 2 * groups * size) + size * inner) * _F32
        tokens = header.metadata.get("tokenizer.ggml.tokens", 0)
        vocabulary = len(tokens) if isinstance(tokens, list) else int(tokens)
        return Shape(int(value("context_length")), vocabulary, width, sum(cached) - windowed, window, windowed, state)
    except TypeError, ValueError, ArithmeticError:
        raise Refusal("its header doesn't describe a language model's layers, width, heads and context") from None


def shape_of_config(config: Mapping[str, Any]) -> Shape:
    """From a Transformers config.json, before there is a GGUF to read."""
    try:
        gpt2 = {"n_embd": "hidden_size", "n_head": "num_attention_heads", "n_layer": "num_hidden_layers"}
        gpt2["n_positions"] = "max_position_embeddings"
        text = {gpt2.get(key, key): value for key, value in config.get("text_config", config).items()}
        width, heads = int(text["hidden_size"]), int(text["num_attention_heads"])
        kinds = text.get("layer_types") or ["attention"] * min(int(text["num_hidden_layers"]), _MAX_LAYERS)
        sliding = kinds.count("sliding_attention")
        whole = sum(kind not in ("mamba", "linear_attention", "conv") for kind in kinds) - sliding
        layer = int(text.get("num_key_value_heads") or heads) * 2 * int(text.get("head_dim") or width // heads) * _F16
        context, window = int(text["max_position_embeddings"]), int(text.get("sliding_window") or 0)
        return Shape(context, int(text["vocab_size"]), width, whole * layer, window, sliding * layer)
    except (AttributeError, KeyError, TypeError, ValueError, ArithmeticError) as lack:
        raise Refusal(f"its config.json doesn't describe a language model ({lack!r})") from None


def typical_shape(parameters: float, active: float | None) -> Shape:
    """For a model known only by its size. The curve follows Llama 3's layers: 16 at 1B, 32 at 8B, 80 at 70B.

    Each has eight key-value heads of 128. A mixture of experts is as deep as a dense model between its two sizes.
    """
    dense = math.sqrt(parameters * (active or parameters)) / 1e9
    layers = max(round(16 * dense**0.37), 2)
    return Shape(131072, 128256, round(2048 * dense**0.33), layers * 8 * 2 * 128 * _F16)

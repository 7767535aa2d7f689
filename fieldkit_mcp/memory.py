"""The memory that llama.cpp takes for a model: weights, the cache of its context, and compute buffers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import Header

_BATCH = 512  # llama.cpp's default micro-batch.
_F16, _F32 = 2, 4
_MAX_LAYERS = 1024


@dataclass(frozen=True)
class Shape:
    """What decides a model's memory, besides its weights."""

    trained_context: int
    vocabulary: int
    width: int
    cache_per_token: int
    """Bytes, over all layers."""


@dataclass(frozen=True)
class Footprint:
    weights: int
    cache: int
    compute: int

    @property
    def total(self) -> int:
        return self.weights + self.cache + self.compute


def footprint(shape: Shape, weights: int, context: int, slots: int = 1) -> Footprint:
    """`context` is per slot."""
    logits = (shape.vocabulary + 2 * shape.width) * _BATCH * _F32
    return Footprint(weights, shape.cache_per_token * context * slots, logits)


def shape_of_gguf(header: Header) -> Shape:
    def value(key: str, default: Any = None) -> Any:
        return header.metadata.get(f"{header.architecture}.{key}", default)

    def per_layer(key: str, default: Any = None) -> list[int]:
        found = value(key, default)
        return [int(n) for n in found] if isinstance(found, list) else [int(found)] * layers

    try:
        layers, width = min(int(value("block_count")), _MAX_LAYERS), int(value("embedding_length"))
        heads = per_layer("attention.head_count")
        head = width // max(*heads, 1)
        pair = int(value("attention.key_length", head)) + int(value("attention.value_length", head))
        tokens = header.metadata.get("tokenizer.ggml.tokens", 0)
        vocabulary = len(tokens) if isinstance(tokens, list) else int(tokens)
        cache = sum(per_layer("attention.head_count_kv", heads)) * pair * _F16
        return Shape(int(value("context_length")), vocabulary, width, cache)
    except (TypeError, ValueError, OverflowError):
        raise Refusal("its header doesn't describe a language model's layers, width, heads and context") from None


def shape_of_config(config: Mapping[str, Any]) -> Shape:
    """From a Transformers config.json, before there is a GGUF to read."""
    try:
        text = config.get("text_config", config)
        width, heads = int(text["hidden_size"]), int(text["num_attention_heads"])
        kinds = text.get("layer_types") or ["attention"] * min(int(text["num_hidden_layers"]), _MAX_LAYERS)
        layers = sum(kind not in ("mamba", "linear_attention", "conv") for kind in kinds)
        pair = 2 * int(text.get("head_dim") or width // heads)
        cache = layers * int(text.get("num_key_value_heads") or heads) * pair * _F16
        return Shape(int(text["max_position_embeddings"]), int(text["vocab_size"]), width, cache)
    except (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError) as lack:
        raise Refusal(f"its config.json doesn't describe a language model ({lack!r})") from None

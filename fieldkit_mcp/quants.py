"""Precisions: llama.cpp's quantization variants that need no importance matrix, and the plain number formats."""

import re

from fieldkit_mcp.errors import Refusal

BITS_PER_WEIGHT = {  # Averaged over a whole model, in which some tensors stay at a higher precision.
    "Q2_K": 3.17, "Q3_K_S": 3.65, "Q3_K_M": 4.0, "Q3_K_L": 4.31, "IQ4_XS": 4.46, "IQ4_NL": 4.68, "Q4_0": 4.65,
    "Q4_1": 5.12, "Q4_K_S": 4.68, "Q4_K_M": 4.9, "Q5_0": 5.58, "Q5_1": 6.05, "Q5_K_S": 5.58, "Q5_K_M": 5.71,
    "Q6_K": 6.57, "Q8_0": 8.5, "F16": 16.0, "BF16": 16.0, "F32": 32.0,
}  # fmt: skip
FILE_TYPES = {  # general.file_type
    0: "F32", 1: "F16", 2: "Q4_0", 3: "Q4_1", 7: "Q8_0", 8: "Q5_0", 9: "Q5_1", 10: "Q2_K", 11: "Q3_K_S", 12: "Q3_K_M",
    13: "Q3_K_L", 14: "Q4_K_S", 15: "Q4_K_M", 16: "Q5_K_S", 17: "Q5_K_M", 18: "Q6_K", 25: "IQ4_NL", 30: "IQ4_XS",
    32: "BF16",
}  # fmt: skip
WRITTEN_BY_CONVERTER = {"Q8_0", "F16", "BF16", "F32"}
"""The others take llama-quantize as a second step."""

_NICKNAMES = {"Q2": "Q2_K", "Q6": "Q6_K", "Q8": "Q8_0", "FP16": "F16", "FP32": "F32"}
_NICKNAMES |= {f"Q{bits}{k}": f"Q{bits}_K_M" for bits in "345" for k in ("", "K")}
_VARIANTS = {name.replace("_", ""): name for name in BITS_PER_WEIGHT} | _NICKNAMES
_OTHER_BITS = {  # A block format's scales are counted.
    "HALF": 16, "NVFP4": 4.5, "MXFP4": 4.25, "MXFP8": 8.25, "NF4": 4.13, "AWQ": 4.25, "GPTQ": 4.25, "IQ1S": 2.0,
    "IQ1M": 2.15, "IQ2XXS": 2.38, "IQ2XS": 2.59, "IQ2S": 2.74, "IQ2M": 2.93, "Q2KS": 2.97, "IQ3XXS": 3.25,
    "IQ3XS": 3.5, "IQ3S": 3.66, "IQ3M": 3.76,
}  # fmt: skip
_COUNTED = re.compile(r"(?:FP|F|FLOAT|BF|BFLOAT|INT|I|W)(\d+)(?:A\d+|E\dM\d\w*)?|(\d+(?:\.\d+)?)(?:BITS?|BPW)")


def variant(text: str) -> str:
    """llama.cpp's own spelling."""
    if name := _VARIANTS.get(_bare(text)):
        return name
    raise Refusal(f"{text[:40]!r} is not a variant. Choose from {', '.join(BITS_PER_WEIGHT)}.")


def variants(texts: list[str]) -> list[str]:
    """Without repeats. Small models send one text with commas."""
    names = list(dict.fromkeys(variant(word) for text in texts for word in text.split(",") if word.strip()))
    if not names:
        raise Refusal(f"variants is empty. Choose from {', '.join(BITS_PER_WEIGHT)}.")
    return names


def bits(text: str) -> float | None:
    """Per weight, of any precision that people name: fp8, Q4_K_M, 4-bit, W4A16, 4.65bpw."""
    word = _bare(text)
    if word in _VARIANTS:
        return BITS_PER_WEIGHT[_VARIANTS[word]]
    if (counted := _COUNTED.fullmatch(word)) and 1 <= (count := float(counted[1] or counted[2])) <= 64:
        return count
    return _OTHER_BITS.get(word)


def _bare(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.upper().removeprefix("TORCH."))

"""llama.cpp's quantization variants that need no importance matrix."""

BITS_PER_WEIGHT = {  # Averaged over a whole model, in which some tensors stay at a higher precision.
    "Q2_K": 3.17, "Q3_K_S": 3.65, "Q3_K_M": 4.0, "Q3_K_L": 4.31, "IQ4_XS": 4.46, "IQ4_NL": 4.68, "Q4_0": 4.65,
    "Q4_1": 5.12, "Q4_K_S": 4.68, "Q4_K_M": 4.9, "Q5_0": 5.58, "Q5_1": 6.05, "Q5_K_S": 5.58, "Q5_K_M": 5.71,
    "Q6_K": 6.57, "Q8_0": 8.5, "F16": 16.0, "BF16": 16.0, "F32": 32.0,
}  # fmt: skip

WRITTEN_BY_CONVERTER = {"Q8_0", "F16", "BF16", "F32"}
"""The others take llama-quantize as a second step."""

import asyncio
import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit_mcp import hardware
from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.sizes import bits_of, read_size
from fieldkit_mcp.tools.envelope import spark_inference_envelope
from fieldkit_mcp.workbench import Workbench

SPARK = (
    "aarch64",
    "Features: asimd sve",
    "MemTotal: 125000000 kB\nMemAvailable: 120000000 kB",
    "GB10, [N/A], [N/A], 12.1",
)


@pytest.mark.parametrize(
    ("written", "billions", "active", "bits", "context"),
    [
        ("70B at fp8", 70, None, [8], None),
        ("70b-FP8", 70, None, [8], None),
        (" 70 ", 70, None, [], None),
        ("70 billion parameters in bfloat16 or 4-bit", 70, None, [16, 4], None),
        ("70,000,000,000", 70, None, [], None),
        ("7e9 int8", 7, None, [8], None),
        ("1,5B", 1.5, None, [], None),
        ("350M Q8_0", 0.35, None, [8.5], None),
        ("1T nvfp4", 1000, None, [4.5], None),
        ("Llama-3.1-8B-Instruct-Q4_K_M", 8, None, [4.9], None),
        ("Qwen3-30B-A3B Q6_K with 32k context", 30, 3, [6.57], 32768),
        ("Qwen2.5-7B w4a16, 1M context", 7, None, [4], 1 << 20),
        ("235B MoE, 22B active, context length 8192", 235, 22, [], 8192),
        ("total 671B active 37B", 671, 37, [], None),
        ("Mixtral 8x7B 4.65bpw", 46.7, 12.7, [4.65], None),
    ],
)
def test_a_size_is_read_as_people_write_it(written, billions, active, bits, context):
    size = read_size(written)
    assert size.parameters / 1e9 == pytest.approx(billions, rel=0.01)
    assert size.active == (active and pytest.approx(active * 1e9, rel=0.01))
    assert ([bits_of(precision) for precision in size.precisions], size.context) == (bits, context)


@pytest.mark.parametrize("written", ["", "fp8", "0B", "-7B", "999T", "3B-A30B", "7B or 70B", "7B" + " " * 300])
def test_what_is_no_one_size_is_refused(written):
    with pytest.raises(Refusal):
        read_size(written)


@given(st.lists(st.sampled_from([*"0179.,-x_ bmtkaq", "fp", "bit", "ctx", "active", "e"]), max_size=12).map("".join))
def test_any_text_gives_a_size_in_range_or_a_refusal(text):
    with contextlib.suppress(Refusal):
        assert 1e5 <= read_size(text).parameters <= 1e14


def test_a_70b_at_fp8_on_a_spark_is_tight_but_possible(monkeypatch):
    monkeypatch.setattr(hardware, "detect", lambda: hardware.parse(*SPARK))
    envelope = asyncio.run(spark_inference_envelope(Workbench(), print, "70B at fp16, fp8 or int4"))
    assert [(fit.weights_gb, fit.verdict) for fit in envelope.precisions] == [
        (140, "too large"),
        (70, "tight"),
        (35, "fits"),
    ]

"""A model's size as people write it: "70B at fp8", "Qwen3-30B-A3B Q4_K_M, 32k context", "8x7B", "350 million"."""

import re
import unicodedata
from dataclasses import dataclass

from fieldkit_mcp import quants
from fieldkit_mcp.errors import Refusal

MAX_TEXT = 300
PARAMETERS = 1e5, 1e14
MAX_CONTEXT = 1 << 24
SHARED_BY_EXPERTS = 0.19
"""Of the B in 8x7B, what the experts have in common. It makes Mixtral's 8x7B 47 billion."""

_SCALES = {"m": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9, "t": 1e12, "trillion": 1e12}
_NUMBER = r"(\d+(?:\.\d+)?|\.\d+)"
_COUNT = rf"{_NUMBER}[ -]?({'|'.join(_SCALES)})(?![a-z])"
_CONTEXT = re.compile(
    r"(?<![\w.])(\d+) ?([km]?)[ -]?(?:tokens? (?:of )?)?(?:context|ctx|tokens?)"
    r"|(?:context|ctx)(?: length| window| of|[ :=])*(\d+) ?([km]?)\b|(?<![a-z\d._])(\d+) ?(k)\b"
)
_ACTIVE = re.compile(
    rf"(?<![a-z])a{_COUNT}|{_COUNT} (?:param\w* )?activ\w+(?![: =]+\d+(?:\.\d+)? ?b\b)|active[: =]+{_COUNT}"
)
_TOTAL = re.compile(rf"(?<![\d.])(?:(\d+) ?[x\N{{MULTIPLICATION SIGN}}] ?)?{_COUNT}")
_PRECISION = re.compile(
    r"(?<![a-z\d.])(?:i?q\d(?:[_ -]?(?:k|[01]|xxs|xs|nl|[sml]|xl))*|\d+(?:\.\d+)?[ -]?(?:bits?|bpw)"
    r"|(?:nv|mx)?(?:fp|b?f|b?float|int|nf|w)[ -]?\d+(?:a\d+)?|half|awq|gptq)(?![a-z\d])"
)


@dataclass(frozen=True)
class Size:
    parameters: float
    active: float | None
    """For each token, in a mixture of experts."""
    precisions: list[str]
    context: int | None


def read_size(written: str) -> Size:
    example = 'Write it like "70B at fp8" or "30B-A3B Q4_K_M with 32k context".'
    if len(written) > MAX_TEXT:
        raise Refusal(f"model_size has over {MAX_TEXT} characters. {example}")
    text = " ".join(unicodedata.normalize("NFKC", written).lower().split())
    text = re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))

    def take(pattern: re.Pattern[str]) -> list[str]:
        """The groups of the first match, which later patterns then don't see."""
        nonlocal text
        match, text = pattern.search(text), pattern.sub(" ; ", text, count=1)
        return [group for group in match.groups() if group] if match else []

    precisions, text = list(dict.fromkeys(_PRECISION.findall(text))), _PRECISION.sub(" ; ", text)
    context = int(tokens[0]) << {"k": 10, "m": 20}.get(tokens[-1], 0) if (tokens := take(_CONTEXT)) else None
    active = float(used[0]) * _SCALES[used[1]] if (used := take(_ACTIVE)) else None
    if re.match(r"-\s*[\d.]", text):
        raise Refusal(f"{written!r} is negative. {example}")
    if total := take(_TOTAL):
        each, experts = float(total[-2]) * _SCALES[total[-1]], int(total[0]) if len(total) == 3 else 1
        parameters = each * (experts * (1 - SHARED_BY_EXPERTS) + SHARED_BY_EXPERTS) if experts else 0
        active = active or (each * (2 - SHARED_BY_EXPERTS) if experts > 2 else None)
    elif bare := re.fullmatch(rf"{_NUMBER}(e\d\d?)?(?:\W|at|in|with|param\w*)*", text):
        parameters = count if (count := float(bare[1] + (bare[2] or ""))) >= PARAMETERS[0] else count * 1e9
    else:
        raise Refusal(f"{written!r} names no number of parameters. {example}")
    if _TOTAL.search(text) and total:
        raise Refusal(f"{written!r} names several sizes. Ask about one at a time. {example}")
    if not PARAMETERS[0] <= parameters <= PARAMETERS[1] or (active or 0) > parameters:
        raise Refusal(f"{written!r} is out of range: from 0.1M to 100T parameters, and no more active than in all.")
    if context is not None and not 1 <= context <= MAX_CONTEXT:
        raise Refusal(f"a context of {context} is out of range: from 1 to {MAX_CONTEXT} tokens.")
    return Size(parameters, active, precisions, context)


def bits_of(precision: str) -> float:
    if bits := quants.bits(precision):
        return bits
    raise Refusal(f"{precision[:40]!r} is not a precision that I know. Try fp16, fp8, int4, Q4_K_M, or 4.5 bits.")

"""A lint's result, for a person. It is given as the lint's JSON, since it may have come from another host."""

from typing import Any

FINDINGS = 2
"""The exit code."""


def describe(report: dict[str, Any], most: int | None = None) -> str:
    """With `most`, that many findings and no advice."""
    findings, advice = report["findings"], report["advice"]
    lines = [f"{item['kind']}: {item['path']}: {item['detail']}" for item in findings[:most]]
    lines += [] if most else [f"(advice) {item['kind']}: {item['path']}: {item['detail']}" for item in advice]
    lines.append(f"The wiki has {report['pages']} pages, and {len(findings) or 'no'} findings.")
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)

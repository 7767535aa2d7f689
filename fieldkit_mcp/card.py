"""A model card and its plot, as text."""

import re
from dataclasses import dataclass
from html import escape

lazy import yaml

from fieldkit_mcp.quants import BITS_PER_WEIGHT

PLOT = "size-against-quality.svg"
HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,95}/[A-Za-z0-9][\w.-]{0,95}", re.ASCII)


@dataclass(frozen=True)
class Figure:
    value: float
    spread: float | None = None
    method: str | None = None
    """None if it was given to us, not measured."""
    disturbed: bool = False

    def __str__(self) -> str:
        return f"{self.value} ± {self.spread}{' ‡' * self.disturbed}" if self.method else f"{self.value} †"


@dataclass(frozen=True)
class Rung:
    variant: str
    file: str | None
    size: int | None
    perplexity: Figure | None
    speed: Figure | None


@dataclass(frozen=True)
class Card:
    repository: str
    base_model: str
    licence: dict[str, str]
    rungs: list[Rung]
    recommended: str | None
    article: str | None

    def markdown(self) -> str:
        on_hub = {"base_model": self.base_model, "base_model_relation": "quantized"}
        fields = {**self.licence, **(on_hub if HUB_NAME.fullmatch(self.base_model) else {}), "tags": ["gguf"]}
        licence = self.licence.get("license_name") or self.licence.get("license")
        terms = f"under the base model's licence, {_text(licence)}" if licence else "whose licence is not known"
        table = ["| Variant | File | Size | Perplexity | Tokens/s |", "|---|---|--:|--:|--:|"]
        for rung in self.rungs:
            name = f"**{rung.variant}** (recommended)" if rung.variant == self.recommended else rung.variant
            cells = [name, rung.file and _text(rung.file), rung.size and _size(rung.size), rung.perplexity, rung.speed]
            table.append(f"| {' | '.join(str(cell or 'n/a') for cell in cells)} |")
        blocks = [
            f"---\n{yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)}---",
            f"# {_text(self.repository)}",
            f"GGUF quantizations of {_text(self.base_model)}, {terms}.",
            "\n".join(table),
            "\n".join(f"- {line}" for line in self._methods()),
            self.plot() and f"![Perplexity against size]({PLOT})",
            self.article and f"Write-up: {_text(self.article)}",
        ]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def plot(self) -> str | None:
        scored = [rung for rung in self.rungs if rung.perplexity]
        if not scored:
            return None
        sized = all(rung.size for rung in scored)
        xs = [(rung.size or 0) / 1e9 if sized else BITS_PER_WEIGHT[rung.variant] for rung in scored]
        ys = [rung.perplexity.value for rung in scored if rung.perplexity]
        (across, x_ticks), (up, y_ticks) = _axis(xs, 70, 620), _axis(ys, 310, 20)
        points = sorted(zip(across, up, (rung.variant for rung in scored), strict=True))
        marks = [
            '<rect width="640" height="360" fill="white"/>',
            '<path d="M70 20V310H620" fill="none" stroke="#333"/>',
        ]
        marks += [f'<text x="{x}" y="328">{tick}</text>' for x, tick in x_ticks]
        for y, tick in y_ticks:
            marks.append(
                f'<path d="M70 {y}H620" stroke="#ddd"/><text x="64" y="{y + 4}" text-anchor="end">{tick}</text>'
            )
        marks.append(f'<polyline points="{" ".join(f"{x},{y}" for x, y, _ in points)}" fill="none" stroke="#9bd"/>')
        for x, y, variant in points:
            colour = "#c50" if variant == self.recommended else "#159"
            marks.append(
                f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/><text x="{x}" y="{y - 10}">{variant}</text>'
            )
        marks.append(f'<text x="345" y="350">{"Size (GB)" if sized else "Bits per weight"}</text>')
        marks.append('<text transform="translate(14 165) rotate(-90)">Perplexity (lower is better)</text>')
        frame = 'viewBox="0 0 640 360" font-family="sans-serif" font-size="12" text-anchor="middle"'
        return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *marks, "</svg>\n"])

    def _methods(self) -> list[str]:
        lines, every = [], [f for rung in self.rungs for f in (rung.perplexity, rung.speed) if f]
        for column, spread in ("perplexity", "standard error"), ("speed", "standard deviation"):
            by_method: dict[str, list[str]] = {}
            for rung in self.rungs:
                if (figure := getattr(rung, column)) and figure.method:
                    by_method.setdefault(figure.method, []).append(rung.variant)
            for method, variants in by_method.items():
                of = f" of {', '.join(variants)}" if len(by_method) > 1 else ""
                lines.append(f"{column.capitalize()}{of}: {_text(method)}, with its {spread}.")
        lines += ["† Reported by the card's author, and not measured by this tool."] * any(not f.method for f in every)
        return lines + ["‡ Another model was running meanwhile, so this may be low."] * any(f.disturbed for f in every)


def _axis(values: list[float], start: int, end: int) -> tuple[list[int], list[tuple[int, str]]]:
    """Where each value falls between two pixels, and five ticks."""
    margin = (max(values) - min(values) or max(values)) / 8
    low, span = min(values) - margin, max(values) - min(values) + 2 * margin
    ticks = [(start + (end - start) * step // 4, f"{low + span * step / 4:.4g}") for step in range(5)]
    return [round(start + (end - start) * (value - low) / span) for value in values], ticks


def _text(text: str) -> str:
    """Markdown that reads as this text, on one line. An underscore inside a word means nothing to it."""
    return re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", escape(" ".join(text.split()), quote=False))


def _size(size: int) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"

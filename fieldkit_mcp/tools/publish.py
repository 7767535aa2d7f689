"""publish_quant_dry_run: stage what a person would upload. Nothing in this package can upload it."""

import asyncio
import itertools
import math
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from fieldkit_mcp import frontmatter, quants
from fieldkit_mcp.card import HUB_NAME, PLOT, Card, Figure, Rung
from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import Header, read_header
from fieldkit_mcp.jobs import Report
from fieldkit_mcp.ledger import Ledger
from fieldkit_mcp.results import Result
from fieldkit_mcp.services import Down, read_public
from fieldkit_mcp.workbench import Workbench

Text = Annotated[str, Field(max_length=1000)]
Figures = dict[str, float] | None
_LICENCE = {
    "license": "general.license",
    "license_name": "general.license.name",
    "license_link": "general.license.link",
}


class File(BaseModel):
    name: str
    path: str
    size_bytes: int


class Staged(Result):
    folder: str | None = None
    files: list[File] = []
    licence: str | None = None
    card: str | None = None
    plot_svg: str | None = None
    warnings: list[str] = []


async def publish_quant_dry_run(
    bench: Workbench,
    _: Report,
    base_model: Text,
    repo_name: Text,
    variants: list[str],
    recommended_variant: str | None = None,
    perplexity: Figures = None,
    tokens_per_sec: Figures = None,
    article_slug: Text | None = None,
) -> Staged:
    names, repository = quants.variants(variants), repo_name.strip()
    if not HUB_NAME.fullmatch(repository if "/" in repository else f"owner/{repository}"):
        raise Refusal(f"repo_name is {repo_name!r}. Write NAME or OWNER/NAME, in letters, digits, - _ and dots.")
    recommended = quants.variant(recommended_variant) if recommended_variant else None
    if recommended and recommended not in names:
        raise Refusal(f"recommended_variant is {recommended}, which is not among variants")
    given = {"perplexity": _given(perplexity, names), "speed": _given(tokens_per_sec, names)}
    base, ledger = bench.resolve(base_model), Ledger(bench.state)
    if not base.exists() and not HUB_NAME.fullmatch(base_model.strip()) and re.search(r"/|\.gguf$|^\s*$", base_model):
        raise Refusal(f"base_model is {base_model!r}, which is not a hub's OWNER/NAME, and {base} doesn't exist")
    title = bench.model(base_model)[1].name_at(base) if base.is_file() else base.name
    files = await asyncio.to_thread(_find, bench, ledger, base, title, names)

    rungs, warnings = [], [f"No {name} file of {title} was found." for name in names if name not in files]
    for name in names:
        path, header = files.get(name, (None, None))
        figures = {
            kind: Figure(**facts) for kind, facts in (ledger.facts(path) if path else {}).items() if kind in given
        }
        for kind, value in ((kind, values[name]) for kind, values in given.items() if name in values):
            if not (measured := figures.get(kind)) or not math.isclose(value, measured.value, rel_tol=0.005):
                figures[kind] = Figure(value)
                known = f"{measured.value} was measured. Leave it out to use that" if measured else "it wasn't measured"
                warnings.append(f"{name}'s {kind} is marked as reported: {value} was given, and {known}.")
        size = header.file_bytes if header else None
        rungs.append(Rung(name, path.name if path else None, size, figures.get("perplexity"), figures.get("speed")))
    licence = await _licence(bench, base, base_model.strip(), [header for _, header in files.values()])
    if not licence:
        warnings.append("The base model's licence was not found. Add it before publishing.")

    card = Card(repository, title if base.exists() else base_model.strip(), licence, rungs, recommended, article_slug)
    texts = {"README.md": card.markdown()} | ({PLOT: plot} if (plot := card.plot()) else {})
    folder = _stage(bench, repository, texts, [path for path, _ in files.values()])
    return Staged(
        summary=" ".join([f"Staged {repository} in {folder}. Nothing was uploaded.", *warnings]),
        folder=str(folder),
        files=[File(name=f.name, path=str(f.resolve()), size_bytes=f.stat().st_size) for f in sorted(folder.iterdir())],
        licence=licence.get("license"),
        card=texts["README.md"],
        plot_svg=plot,
        warnings=warnings,
    )


def _given(figures: Figures, names: list[str]) -> dict[str, float]:
    given = {quants.variant(name): value for name, value in (figures or {}).items()}
    for name, value in given.items():
        if name not in names or not 0 < value < 1e12:
            raise Refusal(f"the figure {value} for {name} is out of range, or {name} is not among variants")
    return given


def _find(bench: Workbench, ledger: Ledger, base: Path, title: str, names: list[str]) -> dict[str, tuple[Path, Header]]:
    """Each variant's file: the newest made from `base`, or else the newest of its name that we know or lies near."""
    near = (file for root in bench.roots for depth in range(3) for file in root.glob("*/" * depth + "*.gguf"))
    usable = {path.resolve() for path in (*ledger.models(), *near) if path.is_file() and bench.holds(path)}
    origins = {path: ledger.facts(path).get("origin", {}).get("source") for path in usable}
    found: dict[str, tuple[Path, Header]] = {}
    for path in sorted(usable, key=lambda path: (base == path or origins[path] == str(base), path.stat().st_mtime)):
        ours = base == path or origins[path] == str(base)
        if ours or (
            _plain(title) in _plain(f"{path.parent.name}{path.name}") and not (origins[path] and base.exists())
        ):
            with suppress(Refusal):
                header = read_header(path)
                if header.variant in names and (ours or _plain(header.name_at(path)) == _plain(title)):
                    found[header.variant] = path, header
    return found


async def _licence(bench: Workbench, base: Path, name: str, variants: list[Header]) -> dict[str, str]:
    """From the base model itself, or what its variants inherited, or its card on the hub."""
    headers = [read_header(base), *variants] if base.is_file() else variants
    sources: list[dict[str, Any]] = [{field: h.metadata.get(key) for field, key in _LICENCE.items()} for h in headers]
    if (readme := base / "README.md").is_file() and bench.holds(readme):
        sources.insert(0, frontmatter.split(readme.read_text(encoding="utf-8-sig", errors="replace"))[0])
    if not any(source.get("license") for source in sources) and HUB_NAME.fullmatch(name) and not base.exists():
        with suppress(Down):
            hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
            sources.append(frontmatter.split(await read_public(f"{hub}/{name}/resolve/main/README.md"))[0])
    source = next((source for source in sources if source.get("license")), {})
    values = {field: value if isinstance(value := source.get(field), list) else [value] for field in _LICENCE}
    # Only text: by its aliases, a few lines of YAML can nest into gigabytes.
    texts = {field: ", ".join(item for item in items if isinstance(item, str)) for field, items in values.items()}
    return {field: text for field, text in texts.items() if text}


def _stage(bench: Workbench, repository: str, texts: dict[str, str], models: list[Path]) -> Path:
    """A new folder each time, since someone may have edited the last. The models are linked, not copied."""
    shelf = bench.resolve(str(bench.roots[0] / "staged"))
    shelf.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=shelf, prefix=".") as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8")
        for model in models:
            (draft / model.name).symlink_to(model)
        names = (repository.replace("/", "--") + (f".{n}" if n > 1 else "") for n in itertools.count(1))
        return draft.rename(next(shelf / name for name in names if not os.path.lexists(shelf / name)))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())

"""The lint, through hermesctl, beside a program that only reads and hashes the files and parses their frontmatter."""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.rig import Rig, Row, medians
from tests.documents import large_wiki
from tests.sites import Operator

FLOOR = """
import hashlib, pathlib, sys, yaml
for file in pathlib.Path(sys.argv[1]).rglob("*.md"):
    hashlib.sha256(data := file.read_bytes()).hexdigest()
    if data.startswith(b"---"):
        yaml.load(data.decode().split("---", 2)[1], yaml.CSafeLoader)
"""


def lint(rig: Rig) -> Iterator[Row]:
    operator = Operator(rig.folder)
    small, large = (large_wiki(rig.folder / f"wiki{pages}", pages) for pages in (1000, 10_000))
    few, many, floor = medians(
        lambda: operator("wiki", "lint", small),
        lambda: operator("wiki", "lint", large),
        lambda: subprocess.run([sys.executable, "-c", FLOOR, large], check=True),
        rounds=5,
    )
    yield Row("wiki lint: 10,000 pages / 1,000", many, few, "s", 12)
    yield Row("wiki lint: 10,000 pages / reading them", many, floor, "s", 3)


PARTS = [lint]

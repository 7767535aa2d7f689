"""`hermes-wiki`: what may be done to the wiki with no more rights than the agent's shell has."""

import argparse
import json
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from hermes_sidecars.errors import Problem, exit_with
from hermes_sidecars.wiki import WIKI, folder, pages, report
lazy from hermes_sidecars.wiki.lint import lint

BATCH_CHARACTERS = 2 << 20


def manifest(root: Path) -> dict[str, str]:
    """Each page with its digest. An unreadable one has none, so that the mirror keeps what it has."""
    found = {}
    for name, error in folder.names(root):
        if error:
            raise Problem(f"{root / name} can't be listed, so the mirror was left as it is")
        if name.lower().endswith(".md") and name.isprintable():
            found[name] = ""
            with suppress(folder.Unreadable):
                found[name] = pages.digest(folder.read_text(root, name))
    return found


def batch(root: Path, names: list[str]) -> dict[str, str]:
    texts, size = {}, 0
    for name in names:
        with suppress(folder.Unreadable):
            texts[name] = folder.read_text(root, name)
            if (size := size + len(texts[name])) > BATCH_CHARACTERS:
                break
    return texts


def main() -> int:
    parser = argparse.ArgumentParser(prog="hermes-wiki", description=__doc__)
    parser.add_argument("verb", choices=["lint", "manifest", "read"], help="the last two are the mirror's")
    parser.add_argument("folder", nargs="?", type=Path, default=WIKI)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if arguments.verb != "lint":
        root = arguments.folder
        print(json.dumps(batch(root, json.load(sys.stdin)) if arguments.verb == "read" else manifest(root)))
        return 0
    result = asdict(lint(arguments.folder))
    print(json.dumps(result) if arguments.json else report.describe(result))
    return report.FINDINGS if result["findings"] else 0


if __name__ == "__main__":
    exit_with(main)

"""`./run bench [NAME…] [--json]`: time the product beside its peers."""

import argparse
import importlib
import json
from contextlib import ExitStack

from benchmarks.rig import Rig, Row

NAMES = "converge", "router", "fieldkit", "fleet", "wiki", "shell", "agent", "faults"
ONLY_BY_NAME = {"faults"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}, or one part: router.latency")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in NAMES}
    parts = {f"{name}.{part.__name__}": part for name, module in modules.items() for part in module.PARTS}
    if unknown := set(arguments.names) - {*NAMES, *parts}:
        parser.error(f"there is no benchmark {min(unknown)!r}. There are: {', '.join([*NAMES, *parts])}")
    chosen = set(arguments.names) or set(NAMES) - ONLY_BY_NAME

    rows: list[Row] = []
    if not arguments.json:
        print(f"{'name':58} {'ours':>12} {'peer':>12} {'ratio':>8} {'target':>9}  met")
    with ExitStack() as cleanup:
        rig = Rig(cleanup)
        for row in (row for name, part in parts.items() if chosen & {name, name.split(".")[0]} for row in part(rig)):
            rows.append(row)
            if not arguments.json:
                print(row, flush=True)
    if arguments.json:
        print(json.dumps([row.as_json() for row in rows], indent=2))


main()

"""The provider's root half. Reads one request as JSON on standard input, and prints its result as JSON."""

import json
import os
import sys
from collections.abc import Callable

from hermes_sidecars.errors import exit_with
from hermesctl.local import machine, sites
from hermesctl.store import stock

VERBS: dict[str, Callable[..., object]] = {
    "prepare": machine.prepare,
    "stock": stock.fill,
    "up": sites.up,
    "down": sites.down,
    "destroy": sites.destroy,
}


def main() -> None:
    request = json.load(sys.stdin)
    os.environ.update(request["environment"])
    machine.settle_as_root()
    json.dump(VERBS[request["verb"]](**request["arguments"]), sys.stdout)
    sys.stdout.flush()
    os._exit(0)  # See store/conda.py.


exit_with(main)

"""A seeded drill of faults, on a site of its own. Its brain is scripted; a real embedder stands for the models."""

import os
import statistics
import sys
from collections.abc import Iterator

from benchmarks.rig import Rig, Row
from hermesctl.settings.defaults import RETRIEVAL
from tests.drill import API_KEY, Drill, Talker
from tests.sites import Operator
from tests.standins.model import ScriptedModel

COUNT, SEED = int(os.environ.get("DRILL_FAULTS", 100)), int(os.environ.get("DRILL_SEED", 1))
LIMIT, GIVE_UP = 60, 300


def drill(rig: Rig) -> Iterator[Row]:
    site, model = Operator(rig.folder / "drilled"), rig.cleanup.enter_context(ScriptedModel("a"))
    settings = {
        "brain_models": {"a": {"url": model.url, "model": "a"}, "embedder": RETRIEVAL["embedder"]},
        "hermes_agent_platforms": {"api_server": None},
    }
    site("init")
    rig.cleanup.callback(site.remove)
    site.configure(**settings)
    site("up")
    site("secret", "set", "API_SERVER_KEY", stdin=API_KEY)
    faults, times = Drill(site, settings, SEED, ["embedder"]), dict[str, list[float]]()
    with faults.small_volume(rig.folder), Talker(site) as talker:
        for number, name in enumerate(faults.plan(COUNT), 1):
            times.setdefault(name, []).append(faults.suffer(name, talker, GIVE_UP))
            print(f"{number} of {COUNT}: {name}: {times[name][-1]:.0f} s", file=sys.stderr, flush=True)
        lost, acknowledged = len(talker.lost()), len(talker.acknowledged)
    for name, each in sorted(times.items()):
        yield Row(f"{name}, slowest of {len(each)} / limit", max(each), LIMIT, "s", 1)
    yield Row(
        f"median of {COUNT} faults / limit", statistics.median(t for e in times.values() for t in e), LIMIT, "s", 1
    )
    yield Row("turns lost / acknowledged", lost, acknowledged, "", 0)


PARTS = [drill]

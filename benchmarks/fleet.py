"""A no-change run with ten agents, beside the same site with one."""

from collections.abc import Iterator

import yaml

from benchmarks.rig import Rig, Row, medians

AGENTS = 10


def agents(rig: Rig) -> Iterator[Row]:
    site, file = rig.site, rig.site.folder / "hosts.yml"
    original, times = file.read_text(), []
    for count in 1, AGENTS:
        names = ["hermes", *(f"hermes{number}" for number in range(2, count + 1))]
        file.write_text(yaml.safe_dump(yaml.safe_load(original) | {"agents": {"hosts": dict.fromkeys(names)}}))
        site("up")
        times.append(medians(site.playbook, lambda: site("up"), rounds=3))
    for name, one, many in zip(("ansible-playbook", "up"), *times, strict=True):
        yield Row(f"no change, {name}: {AGENTS} agents / 1", many, one, "s", 4)
    file.write_text(original)
    site("up")


PARTS = [agents]

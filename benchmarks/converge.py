"""The play and `status`, beside stock Ansible on the same guests and connections."""

import itertools
import subprocess
from collections.abc import Iterator
from functools import partial

import yaml

from benchmarks.rig import Rig, Row, medians
from hermes_sidecars.programs import run
from tests.sites import BIN, ROOT

EACH = 20


def plays(rig: Rig) -> Iterator[Row]:
    """The baseline is a no-change play of 20 each of file, copy and template, on one guest, pipelined."""
    site = rig.site
    (rig.folder / "line.j2").write_text("{{ inventory_hostname }}\n")
    tasks = [
        task
        for n in range(EACH)
        for task in (
            {"file": {"path": f"/tmp/baseline{n}", "state": "directory", "mode": "0755"}},
            {"copy": {"dest": f"/tmp/baseline{n}/copied", "content": f"{n}\n", "mode": "0644"}},
            {"template": {"dest": f"/tmp/baseline{n}/rendered", "src": "line.j2", "mode": "0644"}},
        )
    ]
    stock = rig.folder / "baseline.yml"
    stock.write_text(yaml.safe_dump([{"hosts": "hermes", "gather_facts": False, "tasks": tasks}]))

    def ansible(program: str, *arguments: object) -> str:
        command = [BIN / program, "-i", site.folder, *arguments]
        return subprocess.check_output(command, cwd=ROOT, stdin=subprocess.DEVNULL, text=True)

    def unchanged(playbook: object) -> None:
        assert "changed: " not in ansible("ansible-playbook", playbook)

    ansible("ansible-playbook", stock)
    baseline, play, up, drift = medians(
        lambda: unchanged(stock), lambda: unchanged("site.yml"), lambda: site("up"), lambda: site("drift"), rounds=3
    )
    yield Row("no change, ansible-playbook site.yml / baseline", play, baseline, "s", 0.125)
    yield Row("no change, up / baseline", up, baseline, "s", 0.25)
    yield Row("no change, drift / baseline", drift, baseline, "s", 0.25)
    turns = itertools.count(50)

    def change() -> None:
        site.configure(hermes_agent_config={"agent": {"max_turns": next(turns)}})
        assert "changed: " in ansible("ansible-playbook", "site.yml")

    yield Row("one changed setting, live / baseline", *medians(change, rounds=3), baseline, "s", 0.25)
    yield Row("up of a new site, warm caches / baseline", rig.seconds_to_come_up, baseline, "s", 3)
    status, ping = medians(lambda: site("status"), lambda: ansible("ansible", "all", "-m", "ping"), rounds=9)
    yield Row("status / ansible all -m ping", status, ping, "s", 1)


def start(_: Rig) -> Iterator[Row]:
    commands = [BIN / "hermesctl", "--help"], [BIN / "ansible-playbook", "--version"]
    times = medians(*(partial(run, *command) for command in commands), rounds=9)
    yield Row("hermesctl --help / ansible-playbook --version", *times, "s", 0.5)


PARTS = [plays, start]

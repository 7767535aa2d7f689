"""A turn with a scripted model, beside a bare Hermes of the same release; our services' memory; and backups."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import yaml

from benchmarks.rig import Rig, Row, medians, seconds
from hermes_sidecars.programs import run
from hermesctl.store.releases import releases
from tests.drill import API_KEY
from tests.routers import chat, post
from tests.sites import Operator, eventually, free_port
from tests.standins.model import ScriptedModel

OURS = "hermes-watchdog", "hermes-broker"


def turns(rig: Rig) -> Iterator[Row]:
    site, model, port = Operator(rig.folder / "scripted"), rig.cleanup.enter_context(ScriptedModel("a")), free_port()
    site("init", "--model-url", model.url)
    rig.cleanup.callback(site.remove)
    site.configure(brain_models={"a": {"url": model.url, "model": "a"}}, hermes_agent_platforms={"api_server": None})
    site("up")
    site("secret", "set", "API_SERVER_KEY", stdin=API_KEY)
    urls = f"http://{site.state['hosts']['hermes']['address']}:8742", f"http://127.0.0.1:{port}"

    def through(url: str) -> None:
        assert "Hello from a" in str(post(f"{url}/v1/chat/completions", chat("Hello"), API_KEY))

    def listens(url: str) -> bool:
        with suppress(OSError):
            return post(f"{url}/health", None, API_KEY)[0] == 200
        return False

    eventually(lambda: listens(urls[0]) and site.healthy())
    gateway, *ours = (_megabytes(site, unit) for unit in ("hermes-gateway", *OURS))
    yield Row("memory: our services on its host / the idle gateway", sum(ours), gateway, "MB", 1)

    # What it would download goes to a closed port, and so costs it no time.
    (home := rig.folder / "bare").mkdir()
    config = {"model": {"provider": "custom", "default": "a", "base_url": model.url, "context_length": 65536}}
    config |= {"security": {"tirith_enabled": False, "allow_lazy_installs": False}, "model_catalog": {"enabled": False}}
    (home / "config.yaml").write_text(yaml.safe_dump(config))
    env = {"HOME": str(home), "HERMES_HOME": str(home), "PATH": "/usr/bin:/bin", "NO_PROXY": "127.0.0.1"}
    env |= dict.fromkeys(["HTTPS_PROXY", "HTTP_PROXY"], "http://127.0.0.1:9")
    python = json.loads(site.on("hermes", "cat /var/lib/hermes/release.json"))["python"]
    bare = [python, "-IBm", "hermes_cli.main"]

    def one_shot() -> None:
        assert "Hello from a" in subprocess.check_output([*bare, "-z", "Hello"], env=env, cwd=home, text=True)

    yield Row("a turn: ask / hermes -z", *medians(lambda: site("ask", "Hello"), one_shot, rounds=5), "s", 1.1)
    env |= {"API_SERVER_KEY": API_KEY, "API_SERVER_PORT": str(port)}
    rig.start(*bare, "gateway", "run", env=env, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    eventually(lambda: listens(urls[1]))
    yield Row("a turn: the gateway / a bare one", *medians(*(partial(through, u) for u in urls), rounds=15), "s", 1.1)

    times, restic = [], [releases()["restic"].path / "bin/restic", "--insecure-no-password", "-r", rig.folder / "peer"]
    run(*restic, "init")
    for files in 1000, 10_000:
        fill = f"mkdir {files}; cd {files}; head -c {files * 30_000} /dev/urandom | split -b 30000 -a 4"
        site.on("hermes", f"cd /var/lib/hermes/workspace; rm -rf 1*; {fill}")
        times.append(seconds(lambda: site("backup")))
    run("sh", "-c", fill, cwd=rig.folder)
    peer = seconds(lambda: (run(*restic, "backup", rig.folder / "10000"), run(*restic, "check", "--read-data")))
    yield Row("backup and proof: 10,000 files, 300 MB / 1,000", times[1], times[0], "s", 10)
    yield Row("the same / restic's backup and check of those files", times[1], peer, "s", None)


def _megabytes(site: Operator, unit: str) -> float:
    return (
        int(re.findall(r"VmRSS:\s*(\d+)", site.on("hermes", f"cat /proc/{site.pid('hermes', unit)}/status"))[0]) / 1e3
    )


PARTS = [turns]

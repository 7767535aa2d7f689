"""On any host: back up its parts, and prove each by restoring what the ops host has stored."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hermes_sidecars import ops, watch
from hermes_sidecars.agent import VOLUME, packing, volume
from hermes_sidecars.backups import AGENT, SITE, VAULT, archive
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, read_json
from hermes_sidecars.ops import link
from hermes_sidecars.programs import run
lazy from hermes_sidecars.vault import server

LOCK = Path("/run/hermes-homelab-backup.lock")
SITE_FILES = Path("/var/lib/hermes-homelab/secrets/site.json")
"""On the ops host: {manifest, files}, as the last `hermesctl up` or `backup` sent them."""


@dataclass(frozen=True)
class Kind:
    folder: Path
    write: Callable[[Any], None]
    prove: Callable[[Any], object]


def back_up(only_due: bool = False, why: str = "") -> list[str]:
    """Returns the parts. With `why`, they are saved as they are, however damaged, and are never chosen by default."""
    if not watch.CONFIG.exists():
        raise Problem("its backups aren't set up. Run: hermesctl up")
    done, failures = [], []
    with locked(LOCK):
        for part in read_json(watch.CONFIG)["parts"]:
            if (only_due and not link.ask("due", part=part)) or (part.startswith(AGENT) and not volume.has_data()):
                continue
            try:
                _back_up(part, _kind(part), why)
                done.append(part)
            except (Problem, OSError) as problem:
                failures.append(f"{part}: {problem}")
                with suppress(Problem):
                    link.ask("fail", part=part, error=str(problem), damaged=isinstance(problem, archive.Damaged))
    if failures:
        raise Problem("; ".join(failures))
    return done


def _back_up(part: str, kind: Kind, why: str) -> None:
    with link.call("save", part=part, life=run("stat", "--format=%i-%W", kind.folder).strip(), why=why) as line:
        line.receive()
        kind.write(line)
        line.end()
        snapshot = line.receive()
    if why:
        return
    with link.call("fetch", part=part, snapshot=snapshot) as line:
        line.receive()
        kind.prove(line)
    link.ask("approve", link.LONG, part=part, snapshot=snapshot)
    if part.startswith(AGENT):
        volume.BACKED_UP.touch()


def _kind(part: str) -> Kind:
    if part == SITE:
        return Kind(Path(read_json(ops.CONFIG)["backups"]["folder"]), _write_site, archive.read_small)
    if part == VAULT:
        return Kind(server.VOLUME, lambda stream: archive.write_small(stream, server.everything()), _prove_vault)
    return Kind(VOLUME, packing.pack, volume.rehearse)


def _write_site(stream: Any) -> None:
    sent = read_json(SITE_FILES, {"manifest": {}, "files": {}})
    archive.write_small(
        stream, {name: base64.b64decode(data) for name, data in sent["files"].items()}, **sent["manifest"]
    )


def _prove_vault(stream: Any) -> None:
    if not json.loads(archive.read_small(stream)[1]["secrets.json"]):
        raise archive.Damaged("it holds no secrets")

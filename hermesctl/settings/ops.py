"""The backups and the watchdogs: what the ops host keeps, and what each host sends it."""

import re
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hermes_sidecars import backups, ops, watch
from hermes_sidecars.vault import dotenv
from hermesctl.groups import ops_host
from hermesctl.settings import access, durations
from hermesctl.settings.mistakes import Mistake, show

FOLDER = Path("/var/backups/hermes-homelab")
"""On the ops host. Each site's repository is in it, by its id."""
COPIES, SECRETS = "backup_copies", "backup_secrets"
_BACKENDS = "sftp", "rest", "s3", "b2", "azure", "gs", "swift", "rclone"
Groups = Mapping[str, Sequence[str]]


def check(values: Mapping[str, Any]) -> None:
    home = "~/|" * (values["host_provider"] == "local")
    durations.seconds(values["watchdog_patience"], ("watchdog_patience",))
    if durations.seconds(values["backup_every"], ("backup_every",)) < 600:
        raise Mistake(("backup_every",), f"is {show(values['backup_every'])}, and must be at least 10m.")
    for name, count in values["backup_keep"].items():
        if count < (least := int(name == "last")):
            raise Mistake(("backup_keep", name), f"is {count}, and must be at least {least}.")
    for index, name in enumerate(values[SECRETS]):
        if why := dotenv.refusal_of_name(name):
            raise Mistake((SECRETS, index), f"is {show(name)}, which {why}.")
    for index, text in enumerate(values[COPIES]):
        if re.search(r"//[^/]*:[^/]*@", text):
            remedy = f"Remove it, and list RESTIC_REST_USERNAME and RESTIC_REST_PASSWORD in {SECRETS}."
            raise Mistake((COPIES, index), f"holds a password. {remedy}")
        if not text.isprintable() or not re.fullmatch(rf"(/|{home}(?:{'|'.join(_BACKENDS)}):).+", text):
            raise Mistake(
                (COPIES, index), f"is {show(text)}. Give a folder's full path, or one like sftp:me@nas:/hermes."
            )


def folders(values: Mapping[str, Any]) -> dict[str, Path]:
    """The copies that are folders of this machine's, by where a local guest has them."""
    paths = (Path(text).expanduser() for text in values[COPIES] if text[0] in "/~")
    return {f"{FOLDER}/copies{path}": path for path in paths}


def destinations(values: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    for kind, _, rest in (text.partition(":") for text in values[COPIES] if text[0] not in "/~"):
        if kind in ("sftp", "rest", "s3"):
            url = urllib.parse.urlsplit(rest if "//" in rest else f"//{re.sub(r':(?![0-9]+/).*', '', rest)}")
            yield url.hostname or "", url.port or (22 if kind == "sftp" else 80 if url.scheme == "http" else 443)
        else:
            yield "0.0.0.0/0", 443


def parts(groups: Groups) -> dict[str, list[str]]:
    return {
        host: [backups.AGENT + host] * (host in groups["agents"])
        + [backups.VAULT] * (host in groups["vault_servers"])
        + [backups.SITE] * (host == ops_host(groups))
        for host in groups["all"]
    }


def for_ops(values: Mapping[str, Any], groups: Groups, site_id: str, address: str, restic: Path) -> dict[str, Any]:
    inside = {str(path): place for place, path in folders(values).items()} if values["host_provider"] == "local" else {}
    nearby = re.compile(r"[/~]|\w+:(\w+:)?(//)?(\S+@)?(localhost|127\.)")
    copies = {
        text: {"location": inside.get(str(Path(text).expanduser()), text), "away": not nearby.match(text)}
        for text in values[COPIES]
    }
    kept = {"folder": str(FOLDER / site_id), "restic": f"{restic}/bin/restic", "keep": values["backup_keep"]}
    kept |= {"every": durations.seconds(values["backup_every"], ()), "copies": copies}
    kept |= {"secrets": {name: f"ops/{name}" for name in values[SECRETS]}}
    config = {"address": address, "port": values["host_ports"]["ops"], "metrics_port": values["host_ports"]["metrics"]}
    return {
        "paths": {path: path for path in access.ops_paths(groups)},
        "config": config | _shared(values, site_id) | {"parts": parts(groups), "backups": kept},
    }


def for_watchdog(values: Mapping[str, Any], groups: Groups, site_id: str, address: str, host: str) -> dict[str, Any]:
    """`address` is the ops host's."""
    deputy = host == access.deputy(groups)
    config = {"host": host, "ops": [address, values["host_ports"]["ops"]], "deputy": deputy}
    return {
        "paths": {"ops": ops.token_path(host)} | ({"webhook": watch.WEBHOOK} if deputy else {}),
        "config": config | _shared(values, site_id) | {"parts": parts(groups)[host]},
    }


def _shared(values: Mapping[str, Any], site_id: str) -> dict[str, Any]:
    return {"site": site_id, "patience": durations.seconds(values["watchdog_patience"], ())}

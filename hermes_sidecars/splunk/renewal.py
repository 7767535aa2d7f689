"""Keep one working token in Vault. Only tokens that we minted are ever revoked."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.splunk import PASSWORD, RECORD, TOKEN
from hermes_sidecars.splunk.api import LIFE_DAYS, Splunk
from hermes_sidecars.vault import sync
from hermes_sidecars.vault.session import Session

CONFIG = Path("/etc/hermes-homelab/splunk.json")
DAY = 86400
RENEWED_AFTER = (LIFE_DAYS - 30) * DAY
GRACE = DAY
"""A gateway goes on with the old token until its turns end."""


@dataclass
class Record:
    minted: float = 0
    current: list[str] = field(default_factory=list)
    old: list[str] = field(default_factory=list)
    before: list[str] | None = None
    """While a mint is under way, the ids that were there. Any other is ours."""


def renew(vault: Session, config: dict[str, str], now: float) -> None:
    if not (password := vault.read(PASSWORD)):
        return
    splunk = Splunk(config["url"], config["ca"], config["user"], (config["admin"], password))
    record, token = Record(**json.loads(vault.read(RECORD) or "{}")), vault.read(TOKEN)

    def save() -> None:
        vault.write(RECORD, json.dumps(asdict(record)))

    if record.before is not None or not token or now - record.minted > RENEWED_AFTER or not splunk.accepts(token):
        there = splunk.ids()
        record.old += sorted(there - set(record.before)) if record.before is not None else []
        record.before = sorted(there)
        save()
        token = splunk.mint()
        new = splunk.ids() - there
        try:
            if not splunk.accepts(token):
                raise Problem(f"Splunk refuses the token that it has just minted. Give {splunk.user} mcp_tool_execute")
        except Problem:
            splunk.revoke(new)
            raise
        vault.write(TOKEN, token)
        record = Record(now, sorted(new), record.old + record.current)
        save()
    elif record.old and now - record.minted > GRACE:
        splunk.revoke(set(record.old))
        record.old = []
        save()


def run() -> None:
    with sync.logged_in() as vault:
        renew(vault, read_json(CONFIG), time.time())


def probe() -> str:
    with sync.logged_in() as vault:
        if not vault.read(PASSWORD):
            return "off, until `secret set SPLUNK_ADMIN_PASSWORD`"
        minted = json.loads(vault.read(RECORD) or "{}").get("minted", 0)
    if (age := time.time() - minted) > RENEWED_AFTER + DAY:
        raise Problem("no token could be minted. See: hermesctl logs HOST hermes-splunk")
    return f"the token has {LIFE_DAYS - age / DAY:.0f} days left"

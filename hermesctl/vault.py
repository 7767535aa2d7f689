"""Ask the site's Vault, whosever it is: see hermes_sidecars.vault.grants.perform."""

import json
from typing import Any

from hermesctl import play, ssh
from hermesctl.site import Site
lazy from hermes_sidecars.vault import grants
lazy from hermesctl import outside_vault


def perform(site: Site, verb: str, path: str, value: Any = "") -> Any:
    site.host_in("agents")
    for host in site.hosts("vault_servers"):
        return ssh.ask(site, host, "hermes-host", "vault", verb, path, stdin=json.dumps(value))

    with outside_vault.as_operator(outside_vault.place(site, play.plans(site)[0].shared.values)) as session:
        return grants.perform(session, verb, path, value)

"""Ask the site's Vault, whosever it is: see hermes_sidecars.vault.grants.perform."""

import json
from typing import Any

from hermesctl import play, ssh
from hermesctl.site import Site


def perform(site: Site, verb: str, path: str, value: Any = "") -> Any:
    site.host_in("agents")
    for host in site.hosts("vault_servers"):
        return ssh.ask(site, host, "hermes-host", "vault", verb, path, stdin=json.dumps(value))

    from hermes_sidecars.vault import grants
    from hermesctl import outside_vault

    with outside_vault.as_operator(outside_vault.place(site, play.plans(site)[0].shared.values)) as session:
        return grants.perform(session, verb, path, value)

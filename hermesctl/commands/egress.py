"""egress."""

import json
import re
from argparse import Namespace

from hermesctl import ssh
from hermesctl.site import Site

_SETTINGS = {"gateway": "egress_gateway", "shell": "egress_shell", "fabric": "egress_shell"}


def egress(site: Site, arguments: Namespace) -> None:
    report = ssh.ask(site, site.agent(arguments.host), "hermes-host", "egress")
    for row in report["refused"]:
        row["host"] = re.sub(r"[^\w.:-]", "?", row["host"], flags=re.ASCII)[:253]  # The model chose it.
        grantable = row["party"] in _SETTINGS and row["port"] != 53
        row["allow"] = f'{_SETTINGS[row["party"]]}: ["{row["host"]}:{row["port"]}"]' if grantable else None
    if arguments.json:
        print(json.dumps(report, indent=2))
        return
    print("Allowed:")
    for row in report["allowed"]:
        print(f"  {row['party']:8} {row['host'] + ':' + str(row['port']):40} {row['why']}")
    print("Refused in the last day:" if report["refused"] else "Nothing was refused in the last day.")
    for row in report["refused"]:
        advice = row["allow"] or ("a name lookup, which only the proxy makes" if row["port"] == 53 else "")
        print(f"  {row['party']:8} {row['host'] + ':' + str(row['port']):40} {advice}".rstrip())

"""The firewall and the proxy, as they are running: do they refuse, and what have they refused?"""

import http.client
import json
import pwd
import socket
from collections import Counter
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.programs import attempt, run

CONFIG = Path("/etc/hermes-homelab/egress/egress.json")
"""By party: its `user`, its `address` at the proxy, and its `places`."""
PROBE_ADDRESS, PROBE_NAME = "127.81.0.99", "probe.invalid"


def firewall() -> str:
    with socket.create_server((PROBE_ADDRESS, 0)) as listener:
        knock = f"</dev/tcp/{PROBE_ADDRESS}/{listener.getsockname()[1]}"
        if not attempt("bash", "-c", knock, user="hermes-memory", cwd="/", timeout=5).returncode:
            raise Problem("the firewall's rules are gone. Run: hermesctl up")
    return "it refuses what isn't listed"


def proxy(address: str, port: int) -> str:
    server = http.client.HTTPConnection(address, port, timeout=5)
    try:
        server.request("CONNECT", f"{PROBE_NAME}:443")
        if server.getresponse().status != 403:
            raise Problem("the proxy doesn't refuse a name that isn't listed. Run: hermesctl up")
    finally:
        server.close()
    return "it refuses what isn't listed"


def report() -> dict[str, Any]:
    firewall()
    parties = read_json(CONFIG)
    by_address = {party["address"]: name for name, party in parties.items()}
    by_user = {pwd.getpwnam(party["user"]).pw_uid: name for name, party in reversed(parties.items())}
    refused: Counter[tuple[str, str, int]] = Counter()
    for line in run("journalctl", "-qo", "cat", "--since=-24h", "--lines=20000", "-uhermes-proxy").splitlines():
        match line.split():
            case ["refused", outcome, address, host, port] if outcome.startswith("TCP_DENIED") and port.isdigit():
                refused[by_address.get(address, address), host, int(port)] += 1
    listed = json.loads(run("nft", "--json", "--guid", "list", "set", "inet", "hermes_homelab", "refused"))["nftables"]
    for element in listed[-1]["set"].get("elem", []):
        user, host, number = element["elem"]["val"]["concat"]
        refused[by_user.get(user if isinstance(user, int) else pwd.getpwnam(user).pw_uid, user), host, number] += 1
    return {
        "allowed": [{"party": name, **place} for name, party in parties.items() for place in party["places"]],
        "refused": [
            {"party": party, "host": host, "port": port, "times": times}
            for (party, host, port), times in refused.most_common(200)
        ],
    }

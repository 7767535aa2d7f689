"""A site's own bridge: its guests reach each other and the outside, and nothing else reaches them but this machine."""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.programs import attempt, run

POOLS = IPv4Network("10.213.0.0/16"), IPv4Network("172.30.0.0/16"), IPv4Network("192.168.224.0/20")
FORWARDING = Path("/proc/sys/net/ipv4/ip_forward")
FORWARDING_WAS_OFF = Path("/run/hermes-homelab-forwarding")


@dataclass(frozen=True)
class Bridge:
    name: str
    subnet: IPv4Network

    @property
    def is_up(self) -> bool:
        """Restarting the machine's own nftables service removes our table."""
        return (
            Path("/sys/class/net", self.name).exists()
            and not attempt("nft", "list", "table", "inet", self.name).returncode
        )

    def up(self, forwards: Sequence[tuple[str, int]] = ()) -> None:
        """`forwards` are guests' addresses, each with a port on this machine's loopback that it may reach."""
        if self.name not in _bridges():
            run("ip", "link", "add", self.name, "type", "bridge")
        # A bridge's own MAC follows its lowest port unless set, and guests would keep the old one.
        mac = "02:68:" + self.subnet[1].packed.hex(":")
        run("ip", "link", "set", self.name, "address", mac, "mtu", str(uplink_mtu()), "up")
        run("ip", "address", "replace", f"{self.subnet[1]}/{self.subnet.prefixlen}", "dev", self.name)
        run("nft", "-f", "-", stdin=self._removal() + self._table(forwards))
        Path(f"/proc/sys/net/ipv4/conf/{self.name}/route_localnet").write_text("1" if forwards else "0")
        for rule in self._exemptions():
            if attempt("iptables", "-w", "-C", *rule).returncode:
                run("iptables", "-w", "-I", *rule)
        if FORWARDING.read_text().strip() == "0":
            FORWARDING_WAS_OFF.touch()
            FORWARDING.write_text("1")

    def down(self) -> None:
        for rule in self._exemptions():
            attempt("iptables", "-w", "-D", *rule)
        run("nft", "-f", "-", stdin=self._removal())
        if self.name in _bridges():
            run("ip", "link", "delete", self.name)
        # Any bridge that remains, another site's or Docker's, may have come to rely on forwarding.
        if FORWARDING_WAS_OFF.exists() and not _bridges():
            FORWARDING.write_text("0")
            FORWARDING_WAS_OFF.unlink()

    def _removal(self) -> str:
        return f"add table inet {self.name}\ndelete table inet {self.name}\n"

    def _table(self, forwards: Sequence[tuple[str, int]]) -> str:
        to_machine = f'iifname "{self.name}" ip daddr {self.subnet[1]}'
        to_loopback = [
            f"{to_machine} ip saddr {guest} tcp dport {port} dnat ip to 127.0.0.1" for guest, port in forwards
        ]
        return f"""table inet {self.name} {{
            chain loopback_guard {{
                type filter hook prerouting priority raw
                iifname "{self.name}" ip daddr 127.0.0.0/8 drop
                iifname "{self.name}" ip saddr 127.0.0.0/8 drop
            }}
            chain loopback {{
                type nat hook prerouting priority -100
                {"; ".join(to_loopback)}
            }}
            chain inbound {{
                type filter hook forward priority filter
                oifname "{self.name}" iifname != "{self.name}" ct state != {{ established, related }} drop
            }}
            chain outbound {{
                type nat hook postrouting priority srcnat
                ip saddr {self.subnet} ip daddr != {self.subnet} masquerade
            }}
        }}"""

    def _exemptions(self) -> list[list[str]]:
        """Docker and ufw drop in iptables' FORWARD chain, and only an accept in that same chain gets past them."""
        if not shutil.which("iptables"):
            return []
        replies = ["-o", self.name, "-m", "conntrack", "--ctstate", "RELATED,ESTABLISHED"]
        forwarded = ["INPUT", "-i", self.name, "-m", "conntrack", "--ctstate", "DNAT"]
        return [[*rule, "-j", "ACCEPT"] for rule in (["FORWARD", "-i", self.name], ["FORWARD", *replies], forwarded)]


def free_subnet(taken: Iterable[IPv4Network]) -> IPv4Network:
    # A VPN's 0.0.0.0/1 stands for a default route, not for a network in use.
    used = [network for network in taken if network.prefixlen >= 8]
    for pool in POOLS:
        for subnet in pool.subnets(new_prefix=24):
            if not any(subnet.overlaps(network) for network in used):
                return subnet
    raise Problem(f"this machine already routes all of {', '.join(map(str, POOLS))}, which leaves no room for guests")


def routed() -> list[IPv4Network]:
    return [
        IPv4Network(route["dst"]) for route in _ip("-4", "route", "show", "table", "all") if route["dst"] != "default"
    ]


def uplink_mtu() -> int:
    devices = [route["dev"] for route in _ip("route", "show", "default") if "dev" in route]
    return min([1500, *(_ip("link", "show", device)[0]["mtu"] for device in devices)])


def resolv_conf() -> str:
    """The machine's name servers. systemd-resolved's stub is on loopback, out of a guest's reach."""
    upstream = Path("/run/systemd/resolve/resolv.conf")
    return (upstream if upstream.exists() else Path("/etc/resolv.conf")).read_text()


def _bridges() -> list[str]:
    return [link["ifname"] for link in _ip("link", "show", "type", "bridge") if link]


def _ip(*arguments: str) -> Any:
    return json.loads(run("ip", "-json", *arguments) or "[]")

"""Where each party on an agent's host may connect: what is switched on, and the operator's additions."""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from hermesctl.settings import agent, platforms, reach
from hermesctl.settings.mistakes import Key, Mistake, show

USERS = {
    "gateway": "hermes",
    "shell": "hermes-shell",
    "broker": "hermes-broker",
    "web": "hermes-broker",
    "fabric": "hermes-fabric",
    "codex": "hermes-codex",
    "memory": "hermes-memory",
}
"""Each party has an address of its own at the proxy, which the firewall lets only its user reach."""
PUBLIC = "the public web"
_PLACE = re.compile(
    r"(?:(https?)://)?(\*?\.)?([\w-]+(?:\.[\w-]+)*)\.?(/\d\d?(?![\w/]))?(?::(\d{1,5}))?([/?#].*)?", re.ASCII
)


@dataclass(frozen=True)
class Place:
    host: str
    """A name, a domain with all under it (.example.org), an IPv4 address or a network."""
    port: int
    why: str

    @property
    def numeric(self) -> bool:
        """The firewall lets these through, for any protocol over TCP. A name needs the proxy."""
        return bool(re.fullmatch(r"[\d./]+", self.host))


def parse(text: str, key: Key, why: str) -> list[Place]:
    if parts := _PLACE.fullmatch(text.strip().lower()):
        scheme, domain, name, prefix, port, path = parts.groups()
        ports = [int(port)] if port else {"http": [80], "https": [443]}.get(scheme, [80, 443])
        host = "127.0.0.1" if name == "localhost" else "." * bool(domain) + name
        with suppress(ValueError):
            if re.fullmatch(r"[\d.]+", name):
                host = str(ipaddress.IPv4Network(host + ("" if scheme else prefix or ""), strict=False)).removesuffix(
                    "/32"
                )
            elif not scheme and prefix:
                raise ValueError
            if 0 < ports[0] < 65536 and (scheme or not path) and host[0] != "-":
                return [Place(host, number, why) for number in ports]
    raise Mistake(key, f"is {show(text)}. Write it like github.com, .example.org, nas.lan:8080 or 192.168.1.0/24:22.")


def places(values: Mapping[str, Any]) -> dict[str, list[Place]]:
    """Those outside the site."""

    def own(setting: str) -> list[Place]:
        return [place for n, text in enumerate(values[setting]) for place in parse(text, (setting, n), setting)]

    servers = list(_servers(values))
    tokenless = [place for place, secret in servers if not secret]
    return {
        "gateway": [*(place for place, _ in servers), *_platforms(values), *_search(values), *own("egress_gateway")],
        "shell": own("egress_shell"),
        "broker": [Place("api.github.com", 443, "GitHub")] * reach.uses_github(values),
        "web": [Place(PUBLIC, port, "egress_web") for port in (80, 443) if values["egress_web"]],
        "fabric": [*tokenless, *own("egress_shell")] * values["fabric_enabled"],
        "codex": [Place(host, 443, "Codex") for host in reach.CODEX_HOSTS if values["codex_enabled"]],
        "memory": [],
    }


def parties(values: Mapping[str, Any], urls: Mapping[str, str | None]) -> dict[str, Any]:
    def inside(*services: str) -> list[Place]:
        return [place for name in services if (url := urls[name]) for place in parse(url, (), f"the site's {name}")]

    within = {
        "gateway": inside("router", "fieldkit", "broker", "memory", "shell"),
        "broker": inside("router"),
        "fabric": inside("router", "fieldkit") * values["fabric_enabled"],
        "memory": inside("router"),
    }
    found, port = {}, values["host_ports"]["proxy"]
    for number, (name, outside) in enumerate(places(values).items(), 1):
        every, address = list(dict.fromkeys([*within.get(name, []), *outside])), f"127.81.0.{number}"
        direct = ",".join(dict.fromkeys(["localhost", *(place.host for place in every if place.numeric)]))
        variables = dict.fromkeys(["http_proxy", "https_proxy"], f"http://{address}:{port}") | {"no_proxy": direct}
        found[name] = {
            "user": USERS[name],
            "address": address,
            "places": [asdict(place) | {"numeric": place.numeric} for place in every],
            "environment": variables | {variable.upper(): value for variable, value in variables.items()},
        }
    return found


def _servers(values: Mapping[str, Any]) -> Iterator[tuple[Place, bool]]:
    """Each with whether it takes a secret. One whose address is itself a secret goes in egress_gateway."""
    for name, server in (reach.mcp_servers(values) | values[agent.SERVERS]).items():
        url = values["splunk_url"] if name == "splunk" and values["splunk_url"] else str(server.get("url", ""))
        if server.get("enabled", True) and (origin := re.match(r"(?i)https?://(?:[^/@]*@)?([\w.:-]+)(?:[/?#]|$)", url)):
            for place in parse(f"{url.partition(':')[0]}://{origin[1]}", (agent.SERVERS, name, "url"), f"MCP: {name}"):
                yield place, "${" in str(server)


def _platforms(values: Mapping[str, Any]) -> Iterator[Place]:
    for name, fields in values[platforms.KEY].items():
        yield from (Place(host, 443, name) for host in platforms.PLATFORMS[name].hosts)
        yield from parse(fields["url"], (platforms.KEY, name, "url"), name) if fields["url"] else ()


def _search(values: Mapping[str, Any]) -> list[Place]:
    if not (search := values["egress_search"]):
        return []
    url = f"https://{reach.SEARCHES[search][0]}" if search in reach.SEARCHES else search
    if not re.match("https?://", url):
        raise Mistake(
            ("egress_search",), f"is {show(search)}. Give SearXNG's URL, or one of {', '.join(reach.SEARCHES)}."
        )
    return [replace(place, why="egress_search") for place in parse(url, ("egress_search",), "")]

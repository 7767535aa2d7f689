"""The app's endpoints, in its releases 1.x and 2.x. A token is opaque, and comes with no id."""

import urllib.parse
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import requests

from hermes_sidecars.errors import Problem

LIFE_DAYS = 90


@dataclass(frozen=True)
class Splunk:
    url: str
    """Ends in /services/mcp."""
    ca: str
    user: str = ""
    admin: tuple[str, str] = ("", "")

    def accepts(self, token: str) -> bool:
        """False only if Splunk says so. A token judged dead by mistake would be minted again and again."""
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "probe", "version": "1"}}
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        reply = self._send(
            "POST", "mcp", headers=headers, json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        )
        if reply.status_code not in (401, 403) and (reply.status_code != 200 or '"result"' not in reply.text):
            raise Problem(f"Splunk answered a probe with {reply.status_code}: {reply.text[:200]}")
        return reply.status_code == 200

    def mint(self) -> str:
        wanted = {"username": self.user, "expires_on": f"+{LIFE_DAYS}d"}
        reply = (
            self._ask("POST", "mcp_token/tokens", data=wanted)
            if self._second
            else self._ask("GET", "mcp_token", params=wanted)
        )
        if not isinstance(token := reply.get("token"), str) or not token:
            raise Problem(f"Splunk minted no token for {self.user}")
        return token

    def ids(self) -> set[str]:
        if self._second:
            query = {"scope": "all", "owner_username": self.user, "output_mode": "json"}
            listed = self._ask("GET", "mcp_token/tokens", params=query)["tokens"]
            return {t["token_id"] for t in listed if (t["owner_username"], t["status"]) == (self.user, "active")}
        query = {"username": self.user, "output_mode": "json", "count": "0"}
        return {entry["name"] for entry in self._ask("GET", "authorization/tokens", params=query).get("entry", [])}

    def revoke(self, ids: set[str]) -> None:
        for number in ids & self.ids():
            if self._second:
                self._ask("DELETE", f"mcp_token/tokens/{urllib.parse.quote(number)}")
            else:
                self._ask("DELETE", f"authorization/tokens/{self.user}", params={"id": number, "output_mode": "json"})
        if ids & self.ids():  # It answers 200 whatever happened.
            raise Problem(f"Splunk still lists an old token of {self.user}'s")

    @cached_property
    def _second(self) -> bool:
        """2.x needs a key pair, and says 409 if it has one. 1.x doesn't know of them."""
        reply = self._send("POST", "mcp_token/key-pair", auth=self.admin)
        return reply.status_code == 409 or (reply.status_code != 404 and self._checked(reply) is not None)

    def _ask(self, method: str, path: str, **content: Any) -> Any:
        return self._checked(self._send(method, path, auth=self.admin, **content))

    def _checked(self, reply: requests.Response) -> Any:
        if reply.status_code in (401, 403):
            raise Problem(
                f"Splunk refuses {self.admin[0]}. Check SPLUNK_ADMIN_PASSWORD, edit_tokens_all and mcp_tool_admin"
            )
        if not reply.ok:
            raise Problem(f"Splunk answered {reply.status_code}: {reply.text[:200]}")
        return reply.json() if reply.content else {}

    def _send(self, method: str, path: str, **content: Any) -> requests.Response:
        try:
            with requests.Session() as session:
                session.trust_env = False
                url = self.url.removesuffix("mcp") + path
                return session.request(method, url, verify=self.ca, timeout=20, allow_redirects=False, **content)
        except requests.exceptions.SSLError:
            raise Problem(f"{self.url} has a certificate that isn't trusted. Set splunk_ca") from None
        except requests.RequestException:
            raise Problem(f"{self.url} doesn't answer") from None

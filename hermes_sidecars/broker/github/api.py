"""GitHub's REST and GraphQL, with its rules for tokens, pages, rate limits and errors."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import httpx2
import jwt

from hermes_sidecars.broker.redaction import Secrets
from hermes_sidecars.errors import Problem
from hermes_sidecars.http import TRUST

APP_KEY, PAT = "GITHUB_APP_KEY", "GITHUB_PAT"
TRIES, LONGEST_WAIT, MAX_PAGES = 3, 60, 30
WARNING_DAYS = 7
TOKEN_SECONDS = 50 * 60
"""It lasts an hour."""


class Failed(Problem):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message[:300]}")
        self.status = status


class GitHub:
    def __init__(self, secrets: Secrets, app_id: int | None, proxy: str | None, root: str = "https://api.github.com"):
        self.secrets, self.app_id, self.root = secrets, app_id, root
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        trust = ssl.create_default_context(cafile=TRUST)
        self.http = httpx2.AsyncClient(proxy=proxy, verify=trust, trust_env=False, timeout=30, headers=headers)
        self.tokens: dict[str, tuple[str, float]] = {}

    def as_app(self, repository: str) -> Caller:
        """With a token for this repository alone."""
        return Caller(self, "installation", repository)

    def as_user(self) -> Caller:
        return Caller(self, "user")


@dataclass(frozen=True)
class Caller:
    github: GitHub
    kind: str
    repository: str = ""

    async def get(self, path: str, **query: Any) -> Any:
        return (await self.send("GET", self.github.root + path, params=query)).json()

    async def find(self, path: str, **query: Any) -> Any:
        try:
            return await self.get(path, **query)
        except Failed as failure:
            if failure.status == 404:
                return None
            raise

    async def post(self, path: str, **body: Any) -> Any:
        return (await self.send("POST", self.github.root + path, json=body)).json()

    async def pages(self, path: str, **query: Any) -> AsyncIterator[Any]:
        reply = await self.send("GET", self.github.root + path, params={**query, "per_page": 100})
        for _ in range(MAX_PAGES):
            for item in reply.json():
                yield item
            if not (following := reply.links.get("next", {}).get("url", "")).startswith(f"{self.github.root}/"):
                return
            reply = await self.send("GET", following)
        raise Problem(f"{path} has over {MAX_PAGES} pages, too many to look for a duplicate in")

    async def graphql(self, query: str, **variables: Any) -> Any:
        reply = await self.post("/graphql", query=query, variables=variables)
        if reply.get("errors"):
            raise Failed(200, "; ".join(error["message"] for error in reply["errors"]))
        return reply["data"]

    async def _token(self) -> str:
        github, now = self.github, int(time.time())
        if self.kind == "user":
            return github.secrets[PAT]
        if self.kind == "app":
            try:
                claims = {"iss": str(github.app_id), "iat": now - 60, "exp": now + 540}
                return jwt.encode(claims, jwt.Key.load(github.secrets[APP_KEY], "RS256"), "RS256")
            except jwt.PyJWTError, ValueError, TypeError:
                raise Problem(f"{APP_KEY} is not the App's private key, as its .pem file has it") from None
        if github.tokens.get(self.repository, ("", 0))[1] < now:
            app = Caller(github, "app")
            if not (installation := await app.find(f"/repos/{self.repository}/installation")):
                raise Problem(f"the App is not installed on {self.repository}")
            made = await app.post(
                f"/app/installations/{installation['id']}/access_tokens",
                repositories=[self.repository.partition("/")[2]],
                permissions={"contents": "write", "pull_requests": "write"},
            )
            github.tokens[self.repository] = made["token"], now + TOKEN_SECONDS
        return github.tokens[self.repository][0]

    async def send(self, method: str, url: str, **content: Any) -> httpx2.Response:
        """A write is sent again only if it was surely refused. After any other failure, the caller looks first."""
        for left in reversed(range(TRIES)):
            headers = {"Authorization": f"Bearer {await self._token()}"}
            try:
                reply = await self.github.http.request(method, url, headers=headers, **content)
            except httpx2.HTTPError as error:
                raise Problem(
                    f"GitHub gave no answer ({type(error).__name__}). The same call is safe to repeat."
                ) from None
            if (wait := _rate_limit(reply)) is not None:
                if wait > LONGEST_WAIT or not left:
                    raise Problem(f"GitHub's rate limit is spent. Make the same call in {wait / 60 + 1:.0f} minutes.")
                await asyncio.sleep(wait)
            elif reply.is_success:
                return reply
            elif reply.status_code == 401 and self.kind == "installation" and left:
                self.github.tokens.pop(self.repository, None)
            elif reply.is_server_error and method == "GET" and left:
                await asyncio.sleep(TRIES - left)
            else:
                break
        advice = " The same call is safe to repeat." if reply.is_server_error else ""
        raise Failed(reply.status_code, " ".join(reply.text.split())[:250] + advice)


def _rate_limit(reply: httpx2.Response) -> float | None:
    """Seconds to wait, if this is one. GraphQL's comes with HTTP 200."""
    spent = reply.headers.get("x-ratelimit-remaining") == "0"
    if reply.status_code == 200 and reply.url.path == "/graphql":
        limited = any("rate limit" in error["message"].lower() for error in reply.json().get("errors", []))
    else:
        limited = reply.status_code == 429 or (
            reply.status_code == 403 and (spent or "rate limit" in reply.text.lower())
        )
    if not limited:
        return None
    if "retry-after" in reply.headers:
        return float(reply.headers["retry-after"])
    return max(float(reply.headers["x-ratelimit-reset"]) - time.time(), 1) if spent else 60


async def health(github: GitHub, repositories: Iterable[str], trackers: Mapping[str, Any]) -> dict[str, Any]:
    """Each credential is tried on each of its repositories."""
    needs = {APP_KEY: repositories, PAT: trackers}
    notes = [f"off, until `secret set {name}`" for name, used in needs.items() if used and name not in github.secrets]
    try:
        for name in repositories if APP_KEY in github.secrets else ():
            guarded = await _needs_approval(github.as_app(name), name)
            notes.append(f"drafts to {name}" if guarded else f"warning: no rule stops the App merging into {name}")
        for name in trackers if PAT in github.secrets else ():
            reply = await github.as_user().send("GET", f"{github.root}/repos/{name}")
            expiry = reply.headers.get("github-authentication-token-expiration", "9999")[
                :10
            ]  # Like 2027-08-14 08:15:54 UTC.
            if expiry < time.strftime("%Y-%m-%d", time.gmtime(time.time() + WARNING_DAYS * 86400)):
                raise Problem(f"{PAT} expires on {expiry}. Make another, and run: hermesctl secret set {PAT}")
            notes.append(f"issues to {name}")
    except Problem as problem:
        return {"ok": False, "detail": f"{name}: {problem}"}
    return {"ok": True, "detail": "; ".join(notes)}


async def _needs_approval(app: Caller, name: str) -> bool:
    """The right to commit is also the right to merge. Only a ruleset that the App can't bypass takes that away."""
    branch = (await app.get(f"/repos/{name}"))["default_branch"]
    async for rule in app.pages(f"/repos/{name}/rules/branches/{branch}"):
        if rule["type"] == "pull_request" and rule["parameters"]["required_approving_review_count"]:
            ruleset = await app.get(f"/repos/{name}/rulesets/{rule['ruleset_id']}")
            if ruleset.get("current_user_can_bypass", "never") == "never":
                return True
    return False

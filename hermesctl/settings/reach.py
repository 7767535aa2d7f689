"""The outside services that an agent may use: GitHub, Codex, Splunk, Context7 and a search engine."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hermes_sidecars.http import TRUST
from hermesctl.settings import agent
from hermesctl.settings.mistakes import Mistake, show

DOCS, ISSUES = "github_repositories", "github_issues"
CODEX_HOSTS = "api.openai.com", "auth.openai.com", "chatgpt.com"
SEARCHES = {
    "brave-free": ("api.search.brave.com", "BRAVE_SEARCH_API_KEY"),
    "tavily": ("api.tavily.com", "TAVILY_API_KEY"),
}
STRONG = "GITHUB_APP_KEY", "GITHUB_PAT", "CODEX_AUTH_JSON"
"""The secrets that the gateway never gets."""
SPLUNK_CA = "/etc/hermes-homelab/splunk-ca.pem"


def check(values: Mapping[str, Any]) -> None:
    for setting in DOCS, ISSUES:
        for name, fields in values[setting].items():
            if not re.fullmatch(r"\w[\w-]*/[\w.-]*\w", name, re.ASCII):
                raise Mistake((setting, name), "is not a repository's name. Write it like OWNER/NAME.")
            if fields["daily"] < 1:
                raise Mistake((setting, name, "daily"), "must be 1 or more. To stop them, remove the repository.")
            if fields.get("status") and not fields["project"]:
                raise Mistake((setting, name, "status"), "needs a project. Give its number.")
            for index, path in enumerate(fields.get("paths", [])):
                if not re.fullmatch(r"(\./|/)?\w[\w .-]*(/\w[\w .-]*)*/?", path):
                    raise Mistake((setting, name, "paths", index), f"is {show(path)}. Name a folder or a file: docs.")
    if values[DOCS] and not values["github_app_id"]:
        raise Mistake((DOCS,), "needs github_app_id, from the App's settings page.")
    for index, name in enumerate(values[agent.SECRETS]):
        if name in STRONG:
            raise Mistake((agent.SECRETS, index), f"is {name}, which is the broker's alone. Remove it from this list.")
    for name in mcp_servers(values).keys() & values[agent.SERVERS].keys():
        raise Mistake((agent.SERVERS, name), "is registered already. Remove it.")
    if values["codex_model"] and not re.fullmatch(r"\w[\w.-]*", values["codex_model"], re.ASCII):
        raise Mistake(("codex_model",), f"is {show(values['codex_model'])}, which is not a model's name.")
    if url := values["splunk_url"]:
        if not re.fullmatch(r"https://[\w.:-]+(/[\w.-]+)*/services/mcp", url):
            raise Mistake(("splunk_url",), f"is {show(url)}. Write it like https://splunk.lan:8089/services/mcp.")
        if not re.fullmatch(r"\w[\w.@-]*", values["splunk_user"] or ""):
            raise Mistake(("splunk_url",), "needs splunk_user: the name of the Splunk user that the agent searches as.")


def uses_github(values: Mapping[str, Any]) -> bool:
    return bool(values[DOCS] or values[ISSUES])


def strong_secrets(values: Mapping[str, Any]) -> list[str]:
    return [name for name, used in zip(STRONG, (DOCS, ISSUES, "codex_enabled"), strict=True) if values[used]]


def search_secrets(values: Mapping[str, Any]) -> list[str]:
    return [SEARCHES[values["egress_search"]][1]] if values["egress_search"] in SEARCHES else []


def skills_off(values: Mapping[str, Any]) -> list[str]:
    needs = {"docs-pull-request": DOCS, "github-issue": ISSUES, "codex-escalation": "codex_enabled"}
    return [skill for skill, setting in needs.items() if not values[setting]]


def mcp_servers(values: Mapping[str, Any]) -> dict[str, Any]:
    """Context7's header is the role's to add, since that depends on what Vault holds."""
    splunk = {"url": "${SPLUNK_MCP_URL}", "headers": {"Authorization": "Bearer ${SPLUNK_MCP_TOKEN}"}}
    splunk |= {"ssl_verify": SPLUNK_CA} if values["splunk_ca"] else {}
    context7 = {"context7": {"url": "https://mcp.context7.com/mcp"}} if values["context7_enabled"] else {}
    return context7 | ({"splunk": splunk} if values["splunk_url"] else {})


def environment(values: Mapping[str, Any]) -> dict[str, str]:
    search = values["egress_search"]
    variables = {"SPLUNK_MCP_URL": values["splunk_url"], "SEARXNG_URL": search not in SEARCHES and search}
    return {name: value for name, value in variables.items() if value}


def config(values: Mapping[str, Any]) -> dict[str, Any]:
    search = values["egress_search"]
    return {"web": {"search_backend": search if search in SEARCHES else "searxng"}} if search else {}


def for_broker(values: Mapping[str, Any]) -> dict[str, Any]:
    docs = {
        name: {**fields, "paths": [path.removeprefix(".").strip("/") for path in fields["paths"]]}
        for name, fields in values[DOCS].items()
    }
    codex = {"socket": "/run/hermes-codex.sock", "daily": values["codex_daily"]}
    return {
        "github": {"app_id": values["github_app_id"], "repositories": docs, "issues": values[ISSUES]},
        "codex": codex if values["codex_enabled"] else None,
    }


def splunk(values: Mapping[str, Any], site: Path) -> dict[str, Any] | None:
    if not values["splunk_url"]:
        return None
    ca = values["splunk_ca"] and (site / Path(values["splunk_ca"]).expanduser()).read_text("utf-8-sig")
    config = {name: values[f"splunk_{name}"] for name in ("url", "user", "admin")}
    return {"config": config | {"ca": SPLUNK_CA if ca else TRUST}, "certificate": ca}

"""The requests behind the checks. Each returns what it saw, or raises a Problem. A `token` is a path in Vault."""

import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from hermes_sidecars import egress, http, ops
from hermes_sidecars.agent import VOLUME, gateway, platforms, shell
from hermes_sidecars.agent import jobs as cron
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.health import host
from hermes_sidecars.health.checks import Blameless, age
from hermes_sidecars.ops import link
from hermes_sidecars.router import remote
from hermes_sidecars.vault import delivered
from hermes_sidecars.wiki import upkeep
lazy from hermes_sidecars.backups.shelf import Shelf
lazy from hermes_sidecars.splunk import renewal
lazy from hermes_sidecars.splunk.api import Splunk
lazy from hermes_sidecars.vault import server, sync
lazy from hermes_sidecars.watch.watchdog import probe as probe_watchdog

FRESH_SECONDS = 90


def vault() -> str:
    with server.as_root() as session:
        for what, _ in server.lacks(session):
            raise Problem(f"Vault lacks {what}. Run: hermesctl up")
    return "unsealed, with each host's access in place"


def secrets() -> str:
    """A sync has just worked and Vault is still open, or else a whole fetch is tried now."""
    synced = age(delivered.LAST_GOOD.stat().st_mtime) if delivered.LAST_GOOD.exists() else None
    try:
        report = read_json(delivered.REPORT)
        if not report or time.time() - delivered.REPORT.stat().st_mtime > FRESH_SECONDS:
            raise Problem
        http.request(f"{report['url']}/v1/sys/health?standbyok=true", ca=report["certificate"])
        count, unset = report["count"], report["unset"]
    except Problem:
        try:
            delivery = sync.fetch()
        except Problem as problem:
            raise Problem(f"{problem}. Running on the last good values, from {synced}" if synced else problem) from None
        count, unset = len(delivery.values), delivery.unset
    waiting = "".join(f"; {name} awaits `secret set {name}`" for name in unset)
    return f"{count} from Vault, synced {synced or 'never'}{waiting}"


def models(url: str, model: str, token: str) -> str:
    if model not in [entry["id"] for entry in http.request(f"{url}/models", delivered.value(token))["data"]]:
        raise Problem(f"{url} doesn't offer {model}")
    return f"{model} at {url}"


def loader(url: str, names: list[str], token: str) -> str:
    states = {name: http.request(f"{url}/models/{name}", delivered.value(token)) for name in names}
    return (
        ", ".join(f"{name} {'loaded' if state['running'] else 'at rest'}" for name, state in states.items()) or "none"
    )


def router() -> str:
    brain = remote.call("/brain")
    if brain["mode"] == "paused":
        return "paused, until `brain auto`"
    serving = f"{brain['alias']} is {brain['model'] or 'no model'}"
    if brain["trouble"] and not (brain["postponed"] and brain["model"]):
        raise Blameless(f"{serving}, and should be {brain['wanted']}. {brain['trouble']}")
    if not brain["model"]:
        raise Blameless(f"{serving}: {brain['wanted']} is loading")
    return f"{serving} ({brain['mode']})" + (f". {brain['trouble']}" if brain["trouble"] else "")


def timeouts(url: str, token: str) -> str:
    """The chain, as the running gateway, router and model have it."""
    links = {"client": gateway.client_timeout(), **http.request(f"{url}/brain", delivered.value(token))["timeouts"]}
    chain = " < ".join(f"{name} {seconds:g} s" for name, seconds in links.items() if seconds)
    if any(inner >= outer for inner, outer in pairwise(filter(None, links.values()))):
        raise Problem(f"the chain is inverted: {chain} doesn't hold. Run: hermesctl up")
    return chain


def completion(model: str) -> str:
    if remote.call("/brain")["mode"] == "paused":
        return "not tried, since the brain was paused"
    started = time.monotonic()
    body = {"model": model, "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 8}
    reply = remote.call("/v1/chat/completions", body)
    # A stuck backend answers 200 with no tokens.
    if reply["choices"][0]["finish_reason"] == "error" or not reply["usage"]["completion_tokens"]:
        raise Problem(f"{model} answered with no tokens")
    return f"{model} answered in {time.monotonic() - started:.1f} s"


def retrieval(model: str) -> str:
    """A reranker that has been converted wrongly still answers, so it must also be right."""
    if remote.call("/brain")["mode"] == "paused":
        return "not tried, since the brain was paused"
    texts = ["Bread needs an hour in the oven.", "The tide turns twice a day.", "Paris is the capital of France."]
    vector = remote.call("/v1/embeddings", {"model": model, "input": texts[0]})["data"][0]["embedding"]
    ranks = remote.call("/v1/rerank", {"model": model, "query": "What is France's capital?", "documents": texts})
    if max(ranks["results"], key=lambda entry: entry["relevance_score"])["index"] != 2:
        raise Problem("the reranker prefers a passage that has nothing to do with the question. Choose another")
    return f"the embedder gives {len(vector)} dimensions, and the reranker ranks rightly"


def tools(url: str, token: str) -> str:
    reply = http.request(url, delivered.value(token), {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    if not (listed := reply["result"]["tools"]):
        raise Problem(f"{url} lists no tools")
    return f"{len(listed)} at {url}"


def github(url: str, token: str) -> str:
    if not (reply := http.request(url, delivered.value(token), timeout=60))["ok"]:
        raise Problem(reply["detail"])
    return str(reply["detail"])


def codex(login: str) -> str:
    return "it has a login" if Path(login).exists() else "off, until `secret set CODEX_AUTH_JSON`"


def splunk(url: str, ca: str, token: str) -> str:
    if token not in delivered.values():
        return "off, until its token has been minted"
    if not Splunk(url, ca).accepts(delivered.value(token)):
        raise Problem("Splunk refuses the token that was delivered. Another is minted within 15 minutes")
    return "the delivered token works"


def splunk_token() -> str:
    return renewal.probe()


def recall(url: str, token: str) -> str:
    try:
        http.request(f"{url}/memories/recall", delivered.value(token), {"query": "health", "budget": "low"}, 15)
    except Problem as problem:
        if "Bank 'hermes' not found" not in str(problem):
            raise Problem(f"{problem}. Turns go on without it") from None
        return "Hindsight answers, and has nothing to remember yet"
    return "Hindsight recalls"


def retention(url: str, token: str) -> str:
    """Hindsight takes a turn at once, and may fail to store it later."""
    try:
        operations = http.request(f"{url}/operations?type=retain&limit=20", delivered.value(token))["operations"]
    except Problem:
        return "nothing to tell"  # The recall's check says why.
    ended = [operation for operation in operations if operation["status"] in ("completed", "failed")]
    if ended and ended[0]["status"] == "failed":
        raise Problem(f"the last turn wasn't stored: {delivered.mask(ended[0]['error_message'])[:300]}")
    return f"{'the last turn was stored' if ended else 'none stored yet'}, and {len(operations) - len(ended)} wait"


def jobs() -> str:
    declared, stored = read_json(cron.DECLARED), cron.stored()
    for name, _, _ in cron.differences(declared, stored):
        raise Problem(f"the job {name} differs from the settings. Run: hermesctl up")
    return f"{len(declared)} declared, and {len(stored) - len(declared)} of the agent's own"


def backups() -> str:
    return Shelf(read_json(ops.CONFIG)).probe()


def watchdog() -> str:
    return probe_watchdog()


def storage() -> str:
    """SQLite's write-ahead log needs memory that all its users share."""
    if host.is_networked(VOLUME):
        raise Problem(f"{VOLUME} is on a network filesystem, where SQLite corrupts. Move it to a local disk")
    return "the sessions are on a local disk"


PROBES: dict[str, Callable[..., str]] = {
    **{probe.__name__: probe for probe in (vault, secrets, models, loader, router, timeouts, completion, retrieval)},
    **{probe.__name__: probe for probe in (tools, recall, retention, jobs, github, codex, splunk, splunk_token)},
    **{probe.__name__: probe for probe in (egress.firewall, egress.proxy, host.disks, host.units, storage)},
    **{probe.__name__: probe for probe in (backups, watchdog)},
    "gateway": gateway.probe,
    "ops": link.probe,
    "platform": platforms.probe,
    "shell": shell.probe,
    "wiki": upkeep.probe,
}

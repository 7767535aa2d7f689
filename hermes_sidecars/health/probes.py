"""The requests behind the checks. Each returns what it saw, or raises a Problem. A `token` is a path in Vault."""

import time
from collections.abc import Callable

from hermes_sidecars import http
from hermes_sidecars.agent import gateway
from hermes_sidecars.errors import Problem
from hermes_sidecars.health.checks import age
from hermes_sidecars.programs import run
from hermes_sidecars.vault import delivered


def vault() -> str:
    from hermes_sidecars.vault import server

    with server.as_root() as client:
        for what, _ in server.lacks(client):
            raise Problem(f"Vault lacks {what}. Run: hermesctl up")
    return "unsealed, with each host's access in place"


def secrets() -> str:
    from hermes_sidecars.vault import sync

    synced = age(delivered.LAST_GOOD.stat().st_mtime) if delivered.LAST_GOOD.exists() else None
    try:
        delivery = sync.fetch()
    except Problem as problem:
        raise Problem(f"{problem}. Running on the last good values, from {synced}" if synced else problem) from None
    waiting = "".join(f"; {name} awaits `secret set {name}`" for name in delivery.unset)
    return f"{len(delivery.values)} from Vault, synced {synced or 'never'}{waiting}"


def models(url: str, model: str, token: str) -> str:
    if model not in [entry["id"] for entry in http.request(f"{url}/models", delivered.value(token))["data"]]:
        raise Problem(f"{url} doesn't offer {model}")
    return f"{model} at {url}"


def llama(url: str) -> str:
    served = http.request(f"{url}/props")["default_generation_settings"]["n_ctx"]
    return f"loaded, with {served} tokens of context"


def completion(url: str, model: str, token: str, timeout: int) -> str:
    started = time.monotonic()
    body = {"model": model, "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 8}
    reply = http.request(f"{url}/chat/completions", delivered.value(token), body, timeout)
    # A stuck backend answers 200 with no tokens.
    if reply["choices"][0]["finish_reason"] == "error" or not reply["usage"]["completion_tokens"]:
        raise Problem(f"{model} answered with no tokens")
    return f"{model} answered in {time.monotonic() - started:.1f} s"


def tools(url: str, token: str) -> str:
    reply = http.request(url, delivered.value(token), {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    if not (listed := reply["result"]["tools"]):
        raise Problem(f"{url} lists no tools")
    return f"{len(listed)} at {url}"


def shell(user: str, key: str) -> str:
    ssh = ["ssh", "-i", key, "-o", "BatchMode=yes", f"{user}@127.0.0.1"]
    if (found := run(*ssh, "id -un", user="hermes", group="hermes", extra_groups=[], timeout=10).strip()) != user:
        raise Problem(f"commands run as {found}, not as {user}")
    return f"commands run as {user}"


PROBES: dict[str, Callable[..., str]] = {
    probe.__name__: probe for probe in (vault, secrets, models, llama, completion, tools, shell)
} | {"gateway": gateway.probe}

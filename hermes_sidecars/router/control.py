"""/brain and /metrics: see the alias, and move it."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from hermes_sidecars.errors import Problem
from hermes_sidecars.router import metrics
from hermes_sidecars.router.api import BRAIN
from hermes_sidecars.router.backends import Unit
from hermes_sidecars.router.brain import Brain
from hermes_sidecars.router.config import ADMIN, BROKER, OPERATOR
from hermes_sidecars.router.door import Refused, json_object

_ALSO = {"raise": BROKER, "lower": BROKER, "use": OPERATOR, "auto": OPERATOR}
"""Who besides the admin may use a verb."""


async def show(request: web.Request) -> web.Response:
    brain = request.app[BRAIN]
    timeouts = {"router": brain.config.timeouts["router"]}
    if isinstance(brain.live, Unit):
        with suppress(Problem):
            timeouts["serving"] = (await brain.live.state())["timeout"]
    return web.json_response({**brain.describe(), "timeouts": timeouts})


async def change(request: web.Request) -> web.Response:
    """Answers once the change is over. It goes on if the caller leaves."""
    client, verb = request["client"], request.match_info["verb"]
    if client != ADMIN and not (verb in _ALSO and client.endswith(_ALSO[verb])):
        raise Refused(403, "forbidden", "Only the operator may change the brain.")
    try:
        await asyncio.shield(_action(request.app[BRAIN], client, verb, await json_object(request)))
    except Problem as problem:
        raise Refused(409, "not_changed", str(problem)) from None
    return await show(request)


def _action(brain: Brain, client: str, verb: str, body: dict[str, Any]) -> Coroutine[Any, Any, None]:
    match verb, body:
        case "sync", _:
            return brain.reconcile()
        case "use", {"model": str(name)}:
            return brain.choose(name)
        case "auto", _:
            return brain.choose(None)
        case "pause", _:
            return brain.pause()
        case "revive", _:
            return brain.revive()
        case "crown", {"model": str(name)}:
            return brain.crown(name)
        case "raise", {"model": str(name), "seconds": int(seconds)}:
            return brain.raise_lane(name, seconds, client, may_borrow=client == ADMIN and bool(body.get("borrow")))
        case "lower", _:
            return brain.lower_lane(client)
    raise Refused(400, "invalid_request", f"/brain/{verb} doesn't take this body.")


async def scrape(request: web.Request) -> web.Response:
    brain = request.app[BRAIN]
    metrics.LIVE.clear()
    for name in brain.backends:
        metrics.LIVE.labels(name).set(bool(brain.live and brain.live.name == name))
    metrics.RUNNING.set(brain.traffic.running.total())
    metrics.HELD.set(brain.traffic.held)
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

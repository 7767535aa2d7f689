"""`python -m hermes_sidecars.router CONFIG [--check]`, with its listening socket as descriptor 3."""

import asyncio
import logging
import signal
import socket
import sys
from pathlib import Path

import aiohttp
import uvloop
from aiohttp import web

from hermes_sidecars.router import api, control, door
from hermes_sidecars.router.brain import Brain
from hermes_sidecars.router.config import Config


async def serve(file: Path, listener: socket.socket) -> None:
    # llama.cpp drops a connection that has been idle for 5 s. Reusing one just then would lose the request.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    async with aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as session:
        app = web.Application(middlewares=[door.guard])
        brain = app[api.BRAIN] = Brain(file, session)
        app[door.CLIENTS] = door.Clients(brain.config.tokens)
        app.add_routes([web.post(path, api.generate) for path in api.ENDPOINTS])
        app.add_routes([web.get("/v1/models", api.models), web.get("/v1/models/{name}", api.models)])
        app.add_routes([web.get("/brain", control.show), web.post("/brain/{verb}", control.change)])
        app.add_routes([web.get("/metrics", control.scrape)])
        stop = brain.config.timeouts["stop"]
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=stop)
        await runner.setup()

        stopping = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
        async with asyncio.TaskGroup() as tasks:  # If the watcher fails, so do we, and systemd starts us afresh.
            watcher = tasks.create_task(brain.watch())
            await web.SockSite(runner, listener, backlog=1024).start()
            await stopping.wait()
            await runner.cleanup()  # Running requests finish. New ones wait in systemd's socket for the next router.
            watcher.cancel()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if sys.argv[2:] == ["--check"]:
        Config.read(Path(sys.argv[1]))
    else:
        uvloop.run(serve(Path(sys.argv[1]), socket.socket(fileno=3)))

"""Keep the volume from filling. Hermes bounds its own logs and its jobs' output; this is for the rest."""

import shutil
import time

from hermes_sidecars.agent import CACHES, CONFIG, HOME, VOLUME, launcher, volume
from hermes_sidecars.files import locked, read_json
from hermes_sidecars.health import host
from hermes_sidecars.programs import run

PASSING = rf"({CACHES}/.*|sessions/request_dump_.*|kanban/(.*/)?logs/.*)"


def tidy() -> None:
    days = 1 if host.is_low(VOLUME) else 7
    with locked(volume.LOCK):
        for folder in volume.REPLACED, volume.STAGED:
            if folder.exists() and time.time() - folder.stat().st_mtime > days * 86400:
                shutil.rmtree(folder)
    home = f"{HOME}/(profiles/[^/]+/)?"
    old = "-regex", home + PASSING, "-mmin", f"+{days * 1440}"
    long = "-regex", f"{home}logs/.*", "-size", "+50M"
    options = "-regextype", "posix-extended", "-ignore_readdir_race", "-type", "f"
    run("find", HOME, *options, "(", *old, "-o", *long, ")", "-delete", **launcher.rights())
    if volume.BACKED_UP.exists():
        limits = read_json(CONFIG)["sessions_mb"] * 1e6, volume.BACKED_UP.stat().st_mtime
        print(run("/usr/local/bin/hermes", "--sessions", *map(str, limits), timeout=3600), end="")

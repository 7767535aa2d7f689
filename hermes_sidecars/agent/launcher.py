"""The `hermes` command on an agent's host: Hermes as the right user, in the right home."""

import fcntl
import os
import pwd
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from hermes_sidecars.agent import HOME, RELEASE, TURNS
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json

CONFIG = Path("/etc/hermes-homelab/hermes.json")
USER = "hermes"
_KEPT = re.compile("TERM|COLORTERM|LC_.*|INVOCATION_ID")
_A_WORKERS = re.compile("HERMES_(KANBAN_.*|PROFILE|TENANT)|TERMINAL_(MAX_FOREGROUND_)?TIMEOUT")
"""What the gateway tells a Kanban worker. Not TERMINAL_CWD: that folder is closed to the shell."""
_SETTING = "Change {} in the site's group_vars/all.yml, and run `hermesctl up`."
_REFUSED = {
    "config set model": _SETTING.format("brain_models"),
    "config set model.default": _SETTING.format("brain_models"),
    "model": _SETTING.format("brain_models"),
    **dict.fromkeys(
        ["config set", "config unset", "config edit", "config migrate", "setup", "gateway setup"],
        _SETTING.format("hermes_agent_config") + " A secret goes in with `hermesctl secret set NAME`.",
    ),
    **dict.fromkeys(
        ["mcp add", "mcp remove", "mcp rm", "mcp configure", "mcp install"], _SETTING.format("hermes_agent_mcp_servers")
    ),
    **dict.fromkeys(
        [f"profile {verb}" for verb in ("create", "delete", "rename", "import", "install", "use")],
        _SETTING.format("hermes_agent_profiles"),
    ),
    **dict.fromkeys(["memory setup", "memory off"], _SETTING.format("memory_hindsight")),
    **dict.fromkeys(["tools enable", "tools disable"], _SETTING.format("hermes_agent_toolset")),
    **dict.fromkeys(["update", "uninstall"], "Use `hermesctl upgrade`, which can roll back."),
    **dict.fromkeys(
        [f"gateway {verb}" for verb in ("install", "uninstall", "start", "stop", "restart")],
        "The gateway is systemd's. Use `systemctl restart hermes-gateway`.",
    ),
}


def refusal(arguments: list[str]) -> str | None:
    """Hermes refuses most of these too, but exits 0 and names no setting of ours."""
    if {"-h", "--help"} & set(arguments):
        return None
    arguments = arguments[2:] if arguments[:1] in (["-p"], ["--profile"]) else arguments
    for length in 3, 2, 1:
        if advice := _REFUSED.get(" ".join(arguments[:length])):
            return f"`hermes {' '.join(arguments[: min(length, 2)])}` can't change a managed agent. {advice}"
    return None


def command(python: str, arguments: Sequence[str]) -> list[str]:
    return [python, "-I", str(Path(__file__).parents[1] / "inside/__main__.py"), *arguments]


def rights(home: Path = HOME) -> dict[str, Any]:
    """For root to run a program as Hermes is run."""
    user = pwd.getpwnam(USER)
    env = {"HOME": user.pw_dir, "USER": USER, "LOGNAME": USER, **read_json(CONFIG)["environment"], "HERMES_HOME": home}
    options = {"user": USER, "group": USER, "extra_groups": [], "cwd": user.pw_dir, "umask": 0o077}
    return options | {"env": {name: str(value) for name, value in env.items()}}


def launch(arguments: list[str]) -> NoReturn:
    if why := refusal(arguments):
        raise Problem(why)
    user = pwd.getpwnam(USER)
    if pwd.getpwuid(os.getuid()).pw_name == "hermes-shell":
        raise Problem("the agent's shell may not run Hermes itself")
    if os.getuid() not in (0, user.pw_uid):
        os.execvp("sudo", ["sudo", "--user", USER, "--", "/usr/local/bin/hermes", *arguments])
    if os.getuid() == 0:
        os.initgroups(USER, user.pw_gid)
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
    if "INVOCATION_ID" not in os.environ:  # What runs in a unit is stopped with it.
        fcntl.flock(lock := os.open(TURNS, os.O_RDONLY), fcntl.LOCK_SH)
        os.set_inheritable(lock, True)
    kept = {name: value for name, value in os.environ.items() if _KEPT.fullmatch(name) or _A_WORKERS.fullmatch(name)}
    options, argv = rights(), command(read_json(RELEASE)["python"], arguments)
    os.chdir(options["cwd"])
    os.umask(options["umask"])
    os.execve(argv[0], argv, kept | options["env"])

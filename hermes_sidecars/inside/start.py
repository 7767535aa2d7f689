"""Hermes's own command, with our patches, or one of ours in its place."""

import gc
import importlib
import os
import sys
from pathlib import Path

from hermes_sidecars.inside import patches

FATAL_CONFIG = 78
ON_ITS_DATA = "--jobs", "--sessions", "--adoption"
"""Each runs the module of its name, which needs only a small part of Hermes."""
AS_THE_AGENT = "--turn", "--contract"
"""Likewise, with all of Hermes."""


def main() -> None:
    home, first = os.environ["HERMES_HOME"], "".join(sys.argv[1:2])
    gc.set_threshold(50_000)  # At Python's own, a fifth of Hermes's start is spent looking for garbage.
    _refuse_broken_config()
    if first in ON_ITS_DATA:
        _load_secrets(home)
        return _run(first)

    from hermes_cli import main as hermes

    if os.environ["HERMES_HOME"] != home:  # That import has moved to a profile, which has no secrets of its own.
        _refuse_broken_config()
        _load_secrets(home)
    patches.apply()
    if first in AS_THE_AGENT:
        return _run(first)
    if {"-z", "--oneshot"} & set(sys.argv):
        patches.await_tools()
    sys.argv[0] = "hermes"
    sys.exit(hermes.main())


def _run(option: str) -> None:
    importlib.import_module(f"{__package__}.{option[2:]}").main()


def _refuse_broken_config() -> None:
    """Left alone, Hermes would start on its defaults, with its shell as the gateway's user."""
    import yaml

    file = Path(os.environ["HERMES_HOME"], "config.yaml")
    try:
        if yaml.load(file.read_bytes(), yaml.CSafeLoader)["terminal"]["backend"] != "ssh":
            raise ValueError("terminal.backend isn't ssh")
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError) as error:
        print(f"error: {file} is unusable ({type(error).__name__}). Run: hermesctl up", file=sys.stderr)
        sys.exit(FATAL_CONFIG)


def _load_secrets(home: str) -> None:
    from hermes_cli.env_loader import load_hermes_dotenv

    load_hermes_dotenv(hermes_home=home)

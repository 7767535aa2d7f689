"""ssh, logs."""

import shlex
from argparse import Namespace

from hermesctl.site import Site
from hermesctl.ssh import hand_over


def ssh(site: Site, arguments: Namespace) -> None:
    # One word is a line for the host's shell, as with ssh. Several are a program and its exact arguments.
    words = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    hand_over(site, arguments.host, words[0] if len(words) == 1 else shlex.join(words))


def logs(site: Site, arguments: Namespace) -> None:
    command = ["journalctl", "--no-pager", f"--lines={arguments.lines}"]
    command += [f"--unit={arguments.unit}"] if arguments.unit else []
    command += ["--follow"] if arguments.follow else []
    hand_over(site, arguments.host or site.host_in("agents"), shlex.join(command))

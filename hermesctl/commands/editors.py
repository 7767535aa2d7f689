"""completion, schema."""

from argparse import Namespace

lazy import shtab

from hermesctl.site import Site
lazy from hermesctl import cli
lazy from hermesctl.settings import reference


def completion(_: Site, arguments: Namespace) -> None:
    (parser := cli.parser()).prog = "hermesctl"
    print(shtab.complete(parser, arguments.shell))


def schema(_: Site, __: Namespace) -> None:
    print(reference.json_schema(), end="")

"""completion, schema."""

from argparse import Namespace

from hermesctl.site import Site


def completion(_: Site, arguments: Namespace) -> None:
    import shtab

    from hermesctl import cli

    (parser := cli.parser()).prog = "hermesctl"
    print(shtab.complete(parser, arguments.shell))


def schema(_: Site, __: Namespace) -> None:
    from hermesctl.settings import reference

    print(reference.json_schema(), end="")

"""Progress, on standard error: a spinner on a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from hermes_sidecars.errors import Problem


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def confirm(action: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise Problem(f"this would {action}. To do so, add --yes.")
    say(f"This will {action}. Type yes:")
    if sys.stdin.readline().strip().lower() != "yes":
        raise Problem("nothing was changed")


@contextmanager
def step(title: str) -> Iterator[Callable[[str], None]]:
    """Show that `title` is under way. The block may call what it is given to say how far it is."""
    started = time.monotonic()
    if sys.stderr.isatty():
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task(title)
            yield lambda detail: progress.update(task, description=f"{title}: {detail}")
    else:
        say(f"… {title}")
        yield lambda detail: None
    say(f"✓ {title} ({time.monotonic() - started:.0f} s)")


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"

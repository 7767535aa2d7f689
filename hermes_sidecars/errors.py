"""The one way to report an error."""

import sys
from collections.abc import Callable
from typing import NoReturn


class Problem(Exception):
    """A failure that a person can act on. Its text says what, where and what to do."""


def exit_with(main: Callable[[], int | None]) -> NoReturn:
    """Run a command's body, and turn its failures into a message and exit code 1."""
    try:
        sys.exit(main())
    except (Problem, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        sys.exit(130)

"""The one way to run a program and read what it prints."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem

Word = str | os.PathLike[str]


def attempt(
    *argv: Word, stdin: str = "", env: Mapping[str, str] | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Run a program whose exit code is an answer. `env` adds to our own environment."""
    try:
        return subprocess.run(
            argv,
            input=stdin,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            **options,
        )
    except subprocess.TimeoutExpired as error:
        raise Problem(f"{argv[0]} gave no answer in {error.timeout:g} s") from None


def run(*argv: Word, **options: Any) -> str:
    """Run a program that must succeed, and return its output."""
    result = attempt(*argv, **options)
    if result.returncode:
        last_words = "\n".join((result.stderr or result.stdout).strip().splitlines()[-12:])
        raise Problem(f"{Path(argv[0]).name} exited with {result.returncode}:\n{last_words}")
    return result.stdout

"""The one way to run a program and read what it prints."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

from hermes_sidecars.errors import Problem

Word = str | os.PathLike[str]


def attempt(
    *argv: Word, stdin: str | IO[bytes] = "", env: Mapping[str, str] | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Run a program whose exit code is an answer. `env` adds to our own environment."""
    options["input" if isinstance(stdin, str) else "stdin"] = stdin
    try:
        return subprocess.run(
            argv,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            **options,
        )
    except subprocess.TimeoutExpired as error:
        raise Problem(f"{argv[0]} gave no answer in {error.timeout:g} s") from None


def follow(*argv: Word, progress: Callable[[str], None]) -> subprocess.CompletedProcess[str]:
    """Like `attempt`, passing on each line of standard error as it comes. Only the last is kept."""
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, text=True
        ) as child:
            line = ""
            for line in child.stderr or ():
                progress(line.strip())
        output.seek(0)
        return subprocess.CompletedProcess(argv, child.returncode, output.read(), line)


def run(*argv: Word, **options: Any) -> str:
    """Run a program that must succeed, and return its output."""
    result = attempt(*argv, **options)
    if result.returncode:
        last_words = "\n".join((result.stderr or result.stdout).strip().splitlines()[-12:])
        raise Problem(f"{Path(argv[0]).name} exited with {result.returncode}:\n{last_words}")
    return result.stdout

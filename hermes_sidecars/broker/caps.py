"""Daily caps, by the UTC day. They are on disk, and are spent before the action, so that no crash gives one back."""

from datetime import UTC, datetime
from pathlib import Path

from hermes_sidecars.broker import Refused
from hermes_sidecars.files import read_json, write_json


class Caps:
    def __init__(self, file: Path) -> None:
        self._file = file

    def spend(self, what: str, most: int, action: str) -> None:
        """Another try at the same `action` costs nothing more."""
        today = datetime.now(UTC).date().isoformat()
        spent = read_json(self._file, {}).get(today, {})
        if action in (done := spent.setdefault(what, [])):
            return
        if len(done) >= most:
            raise Refused("the daily cap", f"there have been {most} {what} today. It starts again at 00:00 UTC.")
        done.append(action)
        write_json(self._file, {today: spent})

"""Keep what came from private sources out of public repositories.

Private are the wiki's sources that weren't fetched from the public web, and what the gateway's private tools returned.
"""

import re
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from fieldkit_mcp import frontmatter
from hermes_sidecars.broker import Refused
from hermes_sidecars.files import replace
from hermes_sidecars.wiki import pages

RUN = 6
"""So many words in a row make a passage."""
KEPT_DAYS = 90
# A script without spaces counts by character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")


def passages(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(unicodedata.normalize("NFKC", re.sub(r"\\+[nrt]", " ", text)).casefold())
    return set(zip(*(words[start:] for start in range(RUN)), strict=False))


class Privacy:
    def __init__(self, wiki: Path, results: Path) -> None:
        self._wiki, self._results = wiki, results

    def remember(self, text: str) -> None:
        replace(self._results / pages.digest(text), text, 0o644)

    def credit(self, sources: list[str], public: bool) -> list[str]:
        """How each source is named. It is a URL, or a file of the wiki's raw/, which the agent can't have forged."""
        if not sources or len(sources) > 20:
            raise Refused("attribution", "name from 1 to 20 sources: URLs, or paths in the wiki's raw/.")
        raw, names = {name: url for name, url, _ in self._raw()}, []
        for source in map(str.strip, sources):
            name = source.removeprefix(f"{self._wiki}/")
            if name in raw and (raw[name] or not public):
                names.append(raw[name] or name)
            elif name in raw:
                raise Refused("private material", f"{name} is a private source, and the repository is public.")
            elif re.fullmatch(r"https?://[\w.:-]+(/[^\s<>]{0,500})?", source):
                names.append(source)
            else:
                raise Refused("attribution", f"{source[:200]!r} is neither a URL nor a file in the wiki's raw/.")
        return names

    def check(self, text: str, already_public: str) -> None:
        suspect, private = passages(text) - passages(already_public), dict[tuple[str, ...], str]()
        for name, url, body in self._raw():
            if url:
                suspect -= passages(body)
            else:
                private |= dict.fromkeys(suspect & passages(body), name)
        for file in self._results.glob("[!.]*"):
            if file.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                file.unlink()
            else:
                private |= dict.fromkeys(
                    suspect & passages(file.read_text(errors="replace")), "a private tool's result"
                )
        for words in sorted(suspect & private.keys()):
            raise Refused(
                "private material", f"{' '.join(words)!r} is from {private[words]}, and the repository is public."
            )

    def _raw(self) -> Iterator[tuple[str, str, str]]:
        for file in self._wiki.glob("raw/**/*.md"):
            fields, body = frontmatter.split(file.read_text(encoding="utf-8", errors="replace"))
            yield str(file.relative_to(self._wiki)), str(fields.get("source_url", "")), body

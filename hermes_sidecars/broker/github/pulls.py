"""Draft pull requests to docs. A branch is named for its content, so another try finishes the first."""

import asyncio
import base64
import re
import urllib.parse
from typing import Any

from hermes_sidecars.broker import Refused
from hermes_sidecars.broker.github.api import Caller
from hermes_sidecars.broker.github.publishing import Body, Published, Publisher, Title, comment, mark_of, same_title
from hermes_sidecars.errors import Problem

MAX_FILES, MAX_CHARACTERS, MAX_LINE = 5, 200_000, 10_000
SUFFIXES = ".md", ".rst", ".txt", ".adoc"
# Through this mutation, and no other way, GitHub signs the commit itself.
COMMIT = "mutation($input: CreateCommitOnBranchInput!) { createCommitOnBranch(input: $input) { commit { oid } } }"


class Docs(Publisher):
    async def github_read(self, repository: str, path: str = "") -> str:
        """Read a file, or list a folder, of a public repository (OWNER/NAME) or of the docs that you may change."""
        if not re.fullmatch(r"\w[\w-]*/[\w.-]*\w", repository) or ".." in path.split("/"):
            raise Problem("give the repository as OWNER/NAME, and a path within it")
        ours = next((name for name in self.allowed if name.lower() == repository.lower()), None)
        app = self.github.as_app(ours or next(iter(self.allowed)))
        private = (await app.get(f"/repos/{repository}"))["private"]
        if private and not (ours and _within(path, self.allowed[ours]["paths"])):
            raise Refused("private material", f"{repository} is private, and this is not among the paths allowed.")
        if (text := await _read(app, repository, path)) is None:
            raise Problem(f"{repository} has no {path[:200]}")
        if private:
            self.privacy.remember(text)
        return text

    async def github_open_pull_request(
        self, repository: str, title: Title, summary: Body, files: dict[str, str], sources: list[str]
    ) -> Published:
        """Propose one focused change to docs, as a draft. `files` maps each path to its whole new text.

        `sources` are URLs, or paths in the wiki's raw/. If this fails half-way, make the same call again.
        """
        name = self.listed(repository)
        _check_focus(files, self.allowed[name]["paths"])
        async with self.one_at_a_time:
            app, title = self.github.as_app(name), " ".join(self.prose(title).split())
            clean = {path: await asyncio.to_thread(self.secrets.redact, text) for path, text in files.items()}
            about, branch = await app.get(f"/repos/{name}"), f"hermes/{mark_of(clean)}"
            marks = [mark_of(path) for path in clean]
            body = self.description(summary, sources, not about["private"], marks)
            for pull in await app.get(f"/repos/{name}/pulls", state="all", head=f"{name.partition('/')[0]}:{branch}"):
                return Published(
                    summary=f"This change was proposed already, and is {pull['state']}.", url=pull["html_url"]
                )
            await _check_duplicates(app, name, title, marks)
            base = (await app.get(f"/repos/{name}/git/ref/heads/{about['default_branch']}"))["object"]["sha"]
            before = {path: await _read(app, name, path, ref=base) for path in clean}
            if before in (files, clean):
                raise Refused("duplicates", "the repository has these very files already.")
            if not about["private"]:
                outgoing = "\n".join([title, summary, *sources, *clean, *clean.values()])
                await asyncio.to_thread(self.privacy.check, outgoing, "\n".join(filter(None, before.values())))
            self.caps.spend(f"pull requests to {name}", self.allowed[name]["daily"], branch)
            await _commit(app, name, branch, base, title, clean)
            pull = await app.post(
                f"/repos/{name}/pulls", title=title, body=body, head=branch, base=about["default_branch"], draft=True
            )
        note = "" if clean == files else " Secrets were taken out of its files."
        return Published(summary=f"Opened the draft {pull['html_url']}.{note}", url=pull["html_url"])


def _within(path: str, allowed: list[str]) -> bool:
    return any(f"{path}/".startswith(f"{prefix}/") for prefix in allowed)


def _check_focus(files: dict[str, str], allowed: list[str]) -> None:
    lines = (line for text in files.values() for line in text.split("\n"))
    if (
        not 1 <= len(files) <= MAX_FILES
        or sum(map(len, files.values())) > MAX_CHARACTERS
        or max(map(len, lines)) > MAX_LINE
    ):
        raise Refused(
            "focus", f"a change has 1 to {MAX_FILES} files, {MAX_CHARACTERS} characters, and {MAX_LINE} in a line."
        )
    for path in files:
        if (
            not re.fullmatch(r"\w[\w .-]*(/\w[\w .-]*)*", path)
            or not path.endswith(SUFFIXES)
            or not _within(path, allowed)
        ):
            raise Refused("paths", f"{path[:200]!r} is not a {', '.join(SUFFIXES)} file under {', '.join(allowed)}.")


async def _check_duplicates(app: Caller, name: str, title: str, marks: list[str]) -> None:
    async for pull in app.pages(f"/repos/{name}/pulls", state="open"):
        if same_title(pull["title"], title) or any(comment(mark) in (pull["body"] or "") for mark in marks):
            raise Refused("duplicates", f"{pull['html_url']} is open, with this title or one of these files.")


async def _read(app: Caller, name: str, path: str, **query: str) -> str | None:
    found: Any = await app.find(f"/repos/{name}/contents/{urllib.parse.quote(path.strip('/'))}", **query)
    if found is None:
        return None
    if isinstance(found, list):
        return "\n".join(entry["path"] + "/" * (entry["type"] == "dir") for entry in found)
    if found.get("encoding") != "base64":
        raise Problem(f"{path[:200]} is over 1 MB, or not a file")
    return base64.b64decode(found["content"]).decode(errors="replace")


async def _commit(app: Caller, name: str, branch: str, base: str, title: str, files: dict[str, str]) -> None:
    if not (ref := await app.find(f"/repos/{name}/git/ref/heads/{branch}")):
        ref = await app.post(f"/repos/{name}/git/refs", ref=f"refs/heads/{branch}", sha=base)
    elif files == {path: await _read(app, name, path, ref=ref["object"]["sha"]) for path in files}:
        return
    additions = [{"path": path, "contents": base64.b64encode(text.encode()).decode()} for path, text in files.items()]
    change = {
        "branch": {"repositoryNameWithOwner": name, "branchName": branch},
        "expectedHeadOid": ref["object"]["sha"],
        "message": {"headline": title},
        "fileChanges": {"additions": additions},
    }
    await app.graphql(COMMIT, input=change)

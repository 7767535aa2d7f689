"""The skills that an agent is given: ours, and the site's own folders."""

import re
from collections.abc import Collection
from pathlib import Path

from fieldkit_mcp import frontmatter
from hermesctl.paths import SHARE
from hermesctl.settings.mistakes import Key, Mistake, show

KEY = "hermes_agent_skills"
MAX_FILES, MAX_BYTES = 2000, 32 << 20
_LITTER = {".git", "__pycache__", ".DS_Store"}


def skills_of(texts: list[str], site: Path, unused: Collection[str] = ()) -> dict[str, dict[str, str]]:
    """By skill, each file's name within it and its path here. One of the site's replaces ours of the same name."""
    files = {ours.name: _files(ours) for ours in sorted((SHARE / "files/skills").iterdir()) if ours.name not in unused}
    theirs: dict[str, Path] = {}
    for index, text in enumerate(texts):
        path = (site / Path(text).expanduser()).resolve()
        folders = [path] if (path / "SKILL.md").is_file() else sorted(f.parent for f in path.glob("*/SKILL.md"))
        if not folders:
            raise Mistake((KEY, index), f"is {show(text)}, but neither {path} nor a folder in it has a SKILL.md.")
        for folder in folders:
            files[folder.name] = _files(folder)  # First, since it limits what is read.
            _check(folder, (KEY, index))
            if theirs.setdefault(folder.name, folder) != folder:
                raise Mistake((KEY, index), f"has a second skill named {folder.name}, beside {theirs[folder.name]}.")
    return files


def _check(folder: Path, key: Key) -> None:
    try:
        fields, _ = frontmatter.split((folder / "SKILL.md").read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise Mistake(key, f"has {folder}/SKILL.md, which can't be read as UTF-8: {error}") from None
    if not all(isinstance(fields.get(name), str) and fields[name] for name in ("name", "description")):
        remedy = "Begin it with name: and description: between two --- lines, and quote a value that holds a colon."
        raise Mistake(key, f"has {folder}/SKILL.md, in whose YAML no name and description can be read. {remedy}")
    if not re.fullmatch(r"\w[\w .-]*", folder.name):
        raise Mistake(key, f"has {folder}. Name a skill's folder with letters, digits and hyphens.")


def _files(folder: Path) -> dict[str, str]:
    files: dict[str, str] = {}
    size = 0
    for file in folder.rglob("*"):
        if _LITTER & set(file.relative_to(folder).parts):
            continue
        if file.is_symlink() and not (file.is_file() and file.resolve().is_relative_to(folder.resolve())):
            raise Mistake((KEY,), f"has {file}, a link to no file of its skill. Put the thing itself there.")
        if file.is_file():
            files[str(file.relative_to(folder))], size = str(file), size + file.stat().st_size
        if len(files) > MAX_FILES or size > MAX_BYTES:
            raise Mistake((KEY,), f"has {folder}, with over {MAX_FILES} files or {MAX_BYTES >> 20} MiB. Trim it.")
    return dict(sorted(files.items()))

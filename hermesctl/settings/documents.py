"""The site's files as they were typed. Ansible's loader gives the values; this gives lines and spellings."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

from hermes_sidecars.errors import Problem
from hermesctl.settings.mistakes import Key, spell, suggest

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 50_000
_PASTED = {
    "\t": "Indent with spaces, not tabs.",
    "\N{NO-BREAK SPACE}": "There is a no-break space here, as from a web page. Type a plain one.",
    "```": "Remove the lines of ```.",
}
_MISREAD_KEYS = tuple(f"tag:yaml.org,2002:{kind}" for kind in ("bool", "null", "float", "timestamp"))


@dataclass(frozen=True)
class Spot:
    file: Path
    line: int
    text: str | None
    """An unquoted scalar as typed: `12:00`, which YAML reads as 720."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def settings_files(site: Path, host: str, groups: Collection[str], inventory: dict[str, list[str]]) -> list[Path]:
    """The files that apply to a host, the weakest first. Refuses one that Ansible would silently pass over."""
    known = {"group_vars": set(inventory), "host_vars": set(inventory["all"])}
    applying = []
    for folder, names in known.items():
        for entry in sorted((site / folder).glob("[!.]*[!~]")):
            name = entry.stem if entry.suffix in (".yml", ".yaml", ".json") else entry.name
            if entry.suffix in (".bak", ".orig"):
                continue
            if name not in names:
                raise Problem(
                    f"{entry}: hosts.yml has no {folder[:-5]} {name!r}, so it is not read. {suggest(name, names)}"
                )
            if name in ([host] if folder == "host_vars" else ["all", *groups]):
                files = sorted(entry.rglob("[!.]*.y*ml")) if entry.is_dir() else [entry]
                applying += [((folder == "host_vars", name != "all"), file) for file in files]
    return [file for _, file in sorted(applying)]


def read(file: Path) -> dict[Key, Spot]:
    """Where each value of a file stands."""
    if file.stat().st_size > MAX_BYTES:
        raise Problem(f"{file} is larger than {MAX_BYTES >> 20} MiB. Settings that long belong in files of their own.")
    try:
        text = file.read_text(encoding="utf-8-sig")
        if text.startswith("$ANSIBLE_VAULT"):
            return {}
        _limit_depth(file, text)
        root = yaml.compose(text, yaml.CSafeLoader)
    except UnicodeDecodeError:
        raise Problem(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        near = "".join(text.splitlines()[max(line - 2, 0) : line])
        hints = "".join(f" {hint}" for mark, hint in _PASTED.items() if mark in near)
        raise Problem(f"{file}:{line}: this isn't YAML: {error.problem} {error.context or ''}.{hints}") from None
    except yaml.YAMLError as error:
        raise Problem(f"{file}: this isn't YAML: {' '.join(str(error).split())}. Save it as UTF-8 text.") from None
    if root is None or root.tag.endswith(":null"):
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise Problem(
            f"{file}:{root.start_mark.line + 1}: expected `name: value` lines, with a space after each colon."
        )
    spots: dict[Key, Spot] = {}
    _walk(file, root, (), spots)
    return spots


def _limit_depth(file: Path, text: str) -> None:
    """Before composing: libyaml's composer recurses in C."""
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise Problem(f"{file} nests deeper than {MAX_DEPTH} levels. Flatten it.")


def _walk(file: Path, node: yaml.Node, key: Key, spots: dict[Key, Spot]) -> None:
    if len(spots) > MAX_VALUES or len(key) > MAX_DEPTH:
        raise Problem(f"{file} expands to more than {MAX_VALUES} values or {MAX_DEPTH} levels. Use fewer aliases.")
    if isinstance(node, yaml.ScalarNode):
        return
    for index, item in enumerate(node.value):
        label, child = item if isinstance(node, yaml.MappingNode) else (item, item)
        line = label.start_mark.line + 1
        here: Key = (*key, str(label.value) if isinstance(node, yaml.MappingNode) else index)
        if isinstance(node, yaml.MappingNode):
            if not isinstance(label, yaml.ScalarNode):
                raise Problem(f"{file}:{line}: {spell(key)} has a value that starts with {{{{. Put it in quotes.")
            if label.tag in _MISREAD_KEYS:
                raise Problem(f"{file}:{line}: YAML doesn't read the name {spell(here)} as text. Put it in quotes.")
            if here in spots:
                raise Problem(f"{file}:{line}: {spell(here)} is set on line {spots[here].line} too. Keep one.")
        spots[here] = Spot(file, line, child.value if isinstance(child, yaml.ScalarNode) and not child.style else None)
        _walk(file, child, here, spots)

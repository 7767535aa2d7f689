"""Set some of a file's settings, and leave the rest of it, comments included, as it was typed."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Ansible would take {{ for a template."""
        return self.represent_scalar("!unsafe", text) if re.search("{[{%#]", text) else self.represent_str(text)


_Dumper.add_representer(str, _Dumper.represent_text)


def dumped(values: Mapping[str, Any]) -> str:
    return yaml.dump(dict(values), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def assign(file: Path, values: Mapping[str, Any]) -> None:
    text = file.read_text("utf-8-sig") if file.exists() else ""
    root = yaml.compose(text, yaml.CSafeLoader)
    entries = root.value if isinstance(root, yaml.MappingNode) else []
    if text.startswith("$ANSIBLE_VAULT") or getattr(root, "flow_style", False) or re.search(r"(?m)^\.\.\.", text):
        raise Problem(f"{file} can't be edited line by line. Put this in it yourself:\n{dumped(values)}")
    lines, indent = text.splitlines(), " " * (entries[0][0].start_mark.column if entries else 0)
    ends = [key.start_mark.line for key, _ in entries[1:]] + [len(lines)]
    spans = {key.value: (key.start_mark.line, end) for (key, _), end in zip(entries, ends, strict=False)}
    last = len(lines), len(lines)
    for name in sorted(values, key=lambda name: spans.get(name, last))[::-1]:
        start, end = spans.get(name, last)
        while end > start and re.fullmatch(rf"\s*|{indent}#.*", lines[end - 1]):  # These lead to the next setting.
            end -= 1
        lines[start:end] = [indent + line for line in dumped({name: values[name]}).splitlines()]
    replace(file.resolve(), "\n".join(lines) + "\n", file.stat().st_mode & 0o777 if file.exists() else 0o644)

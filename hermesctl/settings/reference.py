"""`python -m hermesctl.settings.reference > docs/settings.md`: the reference, from the roles' argument specs."""

import json
from collections.abc import Iterator

from hermesctl.settings.documents import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from hermesctl.settings.schema import Spec, entry_points

HEAD = f"""# Settings

<!-- Made by `python -m hermesctl.settings.reference`, from roles/*/meta/argument_specs.yml. -->

A site's settings are in its `group_vars/all.yml`; `hermes_agent_*` may also be set per host, in `host_vars`.
`hermesctl check` refuses a wrong, unknown or repeated one, with its line and the fix. A relative path starts at the
site's folder. Ansible reads `{{{{` as a template unless `!unsafe` stands before the value, and a top-level name that
starts with `_` is yours to use in one.
A file may have {MAX_BYTES >> 20} MiB, {MAX_DEPTH} levels and {MAX_VALUES:,} values.
"""


def page() -> str:
    lines = [HEAD]
    for point in (point for role in entry_points().values() for point in role.values() if point.get("options")):
        table = ["| Name | Type | Default | Meaning |", "|---|---|---|---|", *_rows(point["options"])]
        lines += [f"## {point['short_description']}\n", *table, ""]
    return "\n".join(lines)


def _rows(options: Spec, prefix: str = "") -> Iterator[str]:
    for name, spec in options.items():
        kind = " or ".join(f"`{choice}`" for choice in spec.get("choices", [])) or spec["type"]
        default = f"`{json.dumps(spec['default']).strip(chr(34))}`" if "default" in spec else ""
        default = "required" if spec.get("required") else default
        yield f"| `{prefix}{name}` | {kind} | {default} | {spec['description']} |"
        yield from _rows(spec.get("options", {}), f"{prefix}{name}{'[]' if spec['type'] == 'list' else ''}.")


if __name__ == "__main__":
    print(page(), end="")

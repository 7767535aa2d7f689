"""`python -m hermesctl.settings.reference > docs/settings.md`: the reference, from the roles' argument specs."""

import json
from collections.abc import Iterator
from typing import Any

from hermesctl.settings.documents import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from hermesctl.settings.schema import Spec, entry_points, item_options, options

# Text that looks like a number is read as it was typed.
_TYPES = {"str": ["string", "number"], "int": ["integer"], "float": ["number"], "bool": ["boolean"], "dict": ["object"]}
HEAD = f"""# Settings

<!-- Made by `python -m hermesctl.settings.reference`, from roles/*/meta/argument_specs.yml. -->

A site's settings are in its `group_vars/all.yml`; `hermes_agent_*` may also be set per host, in `host_vars`.
`hermesctl check` refuses a wrong, unknown or repeated one, with its line and the fix. A relative path starts at the
site's folder. Ansible reads `{{{{` as a template unless `!unsafe` stands before the value, and a top-level name that
starts with `_` is yours to use in one.
`init` writes `settings.schema.json`, with which an editor completes and checks them.
`hermesctl schema` prints a fresh one.
A file may have {MAX_BYTES >> 20} MiB, {MAX_DEPTH} levels and {MAX_VALUES:,} values.
"""


def page() -> str:
    lines = [HEAD]
    for point in (point for role in entry_points().values() for point in role.values() if point.get("options")):
        table = ["| Name | Type | Default | Meaning |", "|---|---|---|---|", *_rows(point["options"])]
        lines += [f"## {point['short_description']}\n", *table, ""]
    return "\n".join(lines)


def json_schema() -> str:
    whole = {"$schema": "http://json-schema.org/draft-07/schema#", **_object(options())}
    return json.dumps(whole | {"patternProperties": {"^(_|ansible_)": {}}}, indent=1) + "\n"


def _object(specs: Spec) -> dict[str, Any]:
    return {
        "type": ["object", "null"],
        "properties": {name: _property(spec, item_options(name)) for name, spec in specs.items()},
        "required": [name for name, spec in specs.items() if spec.get("required")],
        "additionalProperties": False,
    }


def _property(spec: Spec, each: Spec | None) -> dict[str, Any]:
    found = {key: spec[key] for key in ("description", "default") if key in spec}
    if spec["type"] == "list":
        return found | {
            "type": ["array", "null"],
            "items": _property({**spec, "type": spec["elements"], "default": None}, None),
        }
    if "options" in spec:
        return found | _object(spec["options"])
    found |= {"enum": [*spec["choices"], None]} if "choices" in spec else {"type": [*_TYPES[spec["type"]], "null"]}
    return found | ({"additionalProperties": _object(each)} if each else {})


def _rows(options: Spec, prefix: str = "") -> Iterator[str]:
    for name, spec in options.items():
        kind = " or ".join(f"`{choice}`" for choice in spec.get("choices", [])) or spec["type"]
        default = f"`{json.dumps(spec['default']).strip(chr(34))}`" if "default" in spec else ""
        default = "required" if spec.get("required") else default
        yield f"| `{prefix}{name}` | {kind} | {default} | {spec['description']} |"
        yield from _rows(spec.get("options", {}), f"{prefix}{name}{'[]' if spec['type'] == 'list' else ''}.")


if __name__ == "__main__":
    print(page(), end="")

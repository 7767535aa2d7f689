"""Hold values to the roles' `argument_specs`, which are the one source of types, defaults and reference docs."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml
from ansible.module_utils.common import validation

from hermesctl.paths import SHARE
from hermesctl.settings.documents import Spot
from hermesctl.settings.mistakes import Key, Mistake, show, suggest

Spec = Mapping[str, Any]
_NUMBERS = {
    "bool": (validation.check_type_bool, "true or false"),
    "int": (validation.check_type_int, "a whole number"),
    "float": (validation.check_type_float, "a number"),
}


@cache
def entry_points() -> dict[str, dict[str, Spec]]:
    """By role. `settings` holds its settings, and one named for a setting describes each item of that mapping.

    None is `main`: Ansible would validate that again, half-way through a run, and refuse a setting left empty.
    """
    files = sorted(SHARE.glob("roles/*/meta/argument_specs.yml"))
    return {file.parents[1].name: yaml.load(file.read_bytes(), yaml.CSafeLoader)["argument_specs"] for file in files}


def options() -> dict[str, Spec]:
    return {
        name: spec for role in entry_points().values() for name, spec in role["settings"].get("options", {}).items()
    }


def item_options(setting: str) -> Spec | None:
    return next((role[setting]["options"] for role in entry_points().values() if setting in role), None)


def conform(values: Mapping[str, Any], specs: Spec, spots: Mapping[Key, Spot], key: Key = ()) -> dict[str, Any]:
    """Every option's value, as its type, or else its default."""
    for name in values:
        if name not in specs:
            raise Mistake((*key, name), f"is not a setting. {suggest(name, specs)}")
    conformed = {}
    for name, spec in specs.items():
        value = spec.get("default") if values.get(name) is None else values[name]
        if value is None and spec.get("required"):
            raise Mistake(key, f"needs {name}. {spec['description']}")
        conformed[name] = None if value is None else _conform(value, spec, spots, (*key, name))
    return conformed


def _conform(value: Any, spec: Spec, spots: Mapping[Key, Spot], key: Key) -> Any:
    kind = spec["type"]
    if kind == "list":
        items = validation.check_type_list(value) if isinstance(value, str) else value
        if not isinstance(items, list):
            raise Mistake(key, f"is {show(value)}, and must be a list: [first, second].")
        item_spec = {**spec, "type": spec["elements"]}
        return [_conform(item, item_spec, spots, (*key, index)) for index, item in enumerate(items)]
    if kind == "dict":
        if not isinstance(value, dict):
            raise Mistake(
                key, f"is {show(value)}, and must be a mapping: {{name: value}}, with a space after the colon."
            )
        if "options" in spec:
            return conform(value, spec["options"], spots, key)
        if len(key) == 1 and (each := item_options(str(key[0]))):
            return {
                name: _conform({} if v is None else v, {"type": "dict", "options": each}, spots, (*key, name))
                for name, v in value.items()
            }
        return value
    if kind == "str":
        return _text(value, spec, spots.get(key), key)
    convert, description = _NUMBERS[kind]
    try:
        if isinstance(value, bool) and kind != "bool":
            raise TypeError
        return convert(value)
    except TypeError:
        raise Mistake(key, f"is {show(value)}, and must be {description}.") from None


def _text(value: Any, spec: Spec, spot: Spot | None, key: Key) -> str:
    if value is None or isinstance(value, dict | list):
        raise Mistake(key, f"is {show(value)}, and must be text.")
    text = (value if isinstance(value, str) else spot.text if spot and spot.text else str(value)).strip()
    if "choices" not in spec:
        return text
    if text.lower() not in spec["choices"]:
        raise Mistake(key, f"is {show(text)}. {suggest(text, spec['choices'])}")
    return text.lower()

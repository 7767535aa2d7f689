"""From a hand-installed Hermes's files to settings, and editing a settings file."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hermesctl.adoption.settings import Conversion
from hermesctl.settings import editing, schema

DEFAULTS = {"agent": {"max_turns": 90, "gateway_timeout": 1800}, "compression": {"enabled": True}}


def convert(config, environment=None, **own):
    notes = []
    conversion = Conversion("hermes", schema.conform(own, schema.options(), {}), environment or {}, notes)
    conversion.convert(config, DEFAULTS, {"tmp": "", "potter": "Pots"})
    return conversion.settings, conversion.secrets, "\n".join(notes)


def test_only_choices_come_over_and_the_sites_own_stand():
    config = {"agent": {"max_turns": 5, "gateway_timeout": 9, "verbose": True}, "compression": {"enabled": True}}
    config |= {"terminal": {"backend": "local"}, "skills": {"inline_shell": True}, "tpyo": 1, "timezone": "Europe/Oslo"}
    settings, _, notes = convert(config, hermes_agent_config={"agent": {"max_turns": 7}})
    assert settings == {
        "hermes_agent_profiles": {"potter": {"description": "Pots"}},
        "hermes_agent_timezone": "Europe/Oslo",
        "hermes_agent_config": {"agent": {"max_turns": 7, "verbose": True}},
    }
    assert all(name in notes for name in ("gateway_timeout", "terminal", "inline_shell", "tpyo", "profiles/tmp"))


def test_no_secret_reaches_the_settings_wherever_it_was_typed():
    servers = {
        "a": {
            "url": "https://a.test/mcp?key=s3cret-1",
            "headers": {"Authorization": "Bearer s3cret-2", "X": "s3cret-3"},
        },
        "b": {
            "command": "npx",
            "args": ["--api-key", "s3cret-4", "--token=s3cret-5", "x", "s3cret-6"],
            "env": {"P": "s3cret-7"},
        },
        "c": {"command": "pg", "args": ["postgres://me:s3cret-8@db/x"]},
    }
    settings, secrets, notes = convert({"mcp_servers": servers}, {"B_TOKEN": "s3cret-6", "TERMINAL_ENV": "local"})
    assert "s3cret" not in str(settings) + notes
    assert all(f"s3cret-{n}" in str(secrets) for n in range(1, 9))
    assert set(settings["hermes_agent_secrets"]) == set(secrets)
    assert [settings["hermes_agent_mcp_servers"][name].get("enabled") for name in "abc"] == [None, False, False]


@pytest.mark.parametrize(("users", "taken"), [("U0123, U0456", True), ("", False), ("*", False)])
def test_a_platform_comes_over_only_with_an_allowlist(users, taken):
    environment = {"SLACK_BOT_TOKEN": "xoxb-1", "SLACK_APP_TOKEN": "xapp-1", "SLACK_ALLOWED_USERS": users}
    settings, secrets, notes = convert({}, environment)
    assert ("hermes_agent_platforms" in settings, "slack: " in notes, len(secrets)) == (taken, not taken, 2)


VALUES = st.recursive(st.text("a{%: \n#é", max_size=8) | st.integers(), lambda v: st.lists(v, max_size=3), max_leaves=5)
SETTINGS = st.dictionaries(st.sampled_from("abcd"), VALUES)


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", Loader.construct_scalar)


@given(before=SETTINGS, changes=SETTINGS, ending=st.sampled_from(["\n", "\r\n"]))
def test_assigning_changes_those_settings_and_keeps_the_comments(tmp_path_factory, before, changes, ending):
    file = tmp_path_factory.getbasetemp() / "edited.yml"
    text = "".join(f"# about {name}\n{editing.dumped({name: value})}\n" for name, value in before.items())
    file.write_text(f"\N{BYTE ORDER MARK}{text}# last", newline=ending)
    editing.assign(file, changes)
    assert (yaml.load(file.read_text(), Loader) or {}) == before | changes
    assert all(comment in file.read_text() for comment in ("# last", *(f"# about {name}" for name in before)))

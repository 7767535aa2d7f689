import io
import json

import pytest
from dotenv import dotenv_values
from hypothesis import given
from hypothesis import strategies as st

from hermes_sidecars.vault import delivered, dotenv
from hermesctl.commands.secrets import as_typed

awkward = st.sampled_from(["${", "}", "$", "\\", '"', "'", " #", "\n", "\r", "${HOME}", ":-", "A_KEY=", "=", "\\n"])
values = st.lists(awkward | st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=3), min_size=1)


@given(st.dictionaries(st.sampled_from(["A", "B", "C"]), values.map("".join)))
def test_dotenv_reads_every_value_back(secrets):
    assert dotenv_values(stream=io.StringIO(dotenv.render(secrets), newline=None)) == secrets


@pytest.mark.parametrize(
    ("data", "value"),
    [
        (b"abc", "abc"),
        (b"abc\n", "abc"),
        (b"\xef\xbb\xbfabc\r\n", "abc"),
        (b" a c \n", " a c "),
        (b"a\r\nb\n", "a\r\nb\n"),
    ],
)
def test_a_typed_secret_loses_only_its_line_end(data, value):
    assert as_typed(data) == value


@pytest.mark.parametrize(
    ("name", "value"), [("A", ""), ("A", "a\0b"), ("A_TOKEN", "tökén"), ("A", "x" * 70_000)], ids=len
)
def test_a_value_that_hermes_would_change_is_refused(name, value):
    assert dotenv.refusal_of_value(name, value)


def test_a_diff_hides_known_and_pasted_secrets(tmp_path, monkeypatch):
    monkeypatch.setattr(delivered, "LAST_GOOD", tmp_path / "values")
    delivered.LAST_GOOD.write_text(json.dumps({"a": "s3cret-value"}))
    text = "url: http://x/s3cret-value\n  api_key: sk-pasted\n  api_key: ${ROUTER_TOKEN}\n  max_tokens: 9\n"
    assert delivered.mask(text) == text.replace("s3cret-value", delivered.MASK).replace("sk-pasted", delivered.MASK)


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("A_TOKEN", " abc \n\n", "abc"),
        ("GITHUB_PAT", "abc\xa0", "abc"),
        ("A_PASSWORD", " abc", " abc"),
        ("A_KEY", "a\nb\n", "a\nb\n"),
    ],
)
def test_a_pasted_token_loses_its_stray_spaces_and_nothing_else_does(name, value, kept):
    assert dotenv.trimmed(name, value) == kept

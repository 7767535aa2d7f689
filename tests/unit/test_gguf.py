import contextlib

import gguf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.gguf import parse_header, read_header
from fieldkit_mcp.memory import shape_of_gguf
from tests.ggufs import write_gguf


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("gguf") / "model.gguf", vocabulary=1100)


def test_the_header_agrees_with_llama_cpps_own_reader(model):
    theirs, ours = gguf.GGUFReader(model), read_header(model)
    assert ours.parameters == sum(tensor.n_elements for tensor in theirs.tensors)
    assert ours.tensor_bytes == sum(tensor.n_bytes for tensor in theirs.tensors)
    assert ours.file_bytes == model.stat().st_size
    assert (ours.architecture, shape_of_gguf(ours).vocabulary) == ("llama", 1100)


def test_a_split_model_is_summed(model, tmp_path):
    write_gguf(tmp_path / "m.gguf", vocabulary=1100, split_max_tensors=1)
    assert read_header(tmp_path / "m-00001-of-00002.gguf").parameters == read_header(model).parameters


@given(st.floats(0, 0.9999))
def test_a_file_cut_anywhere_is_refused(model, share):
    data = model.read_bytes()
    model.with_name("cut.gguf").write_bytes(data[: int(len(data) * share**3)])
    with pytest.raises(Refusal, match=r"cut\.gguf"):
        read_header(model.with_name("cut.gguf"))


@given(
    st.lists(
        st.tuples(st.integers(0, 400) | st.integers(22_000, 23_500), st.binary(min_size=1, max_size=8)), max_size=6
    )
)
def test_a_damaged_header_is_read_or_refused_and_nothing_else(model, damage):
    data = bytearray(model.read_bytes())
    for at, noise in damage:
        data[at : at + len(noise)] = noise
    with contextlib.suppress(Refusal):
        assert shape_of_gguf(parse_header(bytes(data))).vocabulary >= 0

import io
import json

import pytest
from hypothesis import given, strategies as st

from camer.memory.transfer import json_stream

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
RECORDS = st.lists(st.dictionaries(st.text(), VALUES, max_size=3), max_size=5)


def read(text):
    return list(json_stream.json_items(json_stream.text_of(io.BytesIO(text.encode()))))


@given(RECORDS, st.integers(1, 40), st.sampled_from([None, 2]))
def test_any_layout_and_any_chunk_size_give_the_same_records(records, chunk, indent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", chunk)
        for text in (
            json.dumps(records, indent=indent),
            "\r\n\n".join(json.dumps(each, indent=indent) for each in records),
        ):
            assert [(item.value, item.fault) for item in read(text)] == [(each, None) for each in records]


@given(st.text('[]{}",:1 \n\\a'))
def test_any_text_is_read_to_its_end(text):
    assert all(1 <= item.line <= text.count("\n") + 1 for item in read(text))


def test_a_broken_line_is_named_and_the_next_is_read():
    items = read('{"a": 1}\n{"a": 2,\n{"a": 3}\nnonsense\n{"a": "x\n{"a": "\\ud83d"}\n' + '{"a":' * 5_000 + "\n")
    assert [(item.line, bool(item.fault)) for item in items] == [(1, 0), (2, 1), (3, 0), (4, 1), (5, 1), (6, 0), (7, 1)]

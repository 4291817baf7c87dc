import pytest
from hypothesis import given, strategies as st

from camer.agent.models.model import load_litellm
from camer.agent.prompt.schemas import schema_tokens
from camer.memory.base.tokens import count_tokens

KEYWORDS = "function name description parameters properties required type enum items anyOf $ref $defs".split()  # noqa: SIM905
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud800<|endoftext|>"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=5),
)


def tool(**parameters):
    return {"type": "function", "function": {"name": "book", "description": "Book a trip.", "parameters": parameters}}


def by_litellm(tools):
    request = {"model": "gpt-4o", "messages": [{"role": "system", "content": "Be brief."}]}
    return load_litellm().token_counter(**request, tools=tools) - load_litellm().token_counter(**request)


def test_our_own_tools_count_as_litellm_counts_them(camer, provider):
    counted = camer("ask", "Hello.", "--json").json["usage"]["tool_tokens"]
    assert counted == pytest.approx(by_litellm(provider.requests[0]["tools"]), rel=0.05)


def test_so_does_a_nested_schema():
    leg = {
        "to": {"type": "string", "description": "The station, as the timetable spells it."},
        "class": {"type": "string", "enum": ["first", "second"]},
        "seats": {"type": "integer"},
    }
    legs = {"type": "array", "items": {"type": "object", "properties": leg, "required": ["to"]}}
    tools = [tool(type="object", properties={"legs": legs, "flexible": {"type": "boolean"}}), tool()]
    assert schema_tokens(tools) == pytest.approx(by_litellm(tools), rel=0.05)


def test_a_shared_definition_counts_once():
    text = "Where the traveller wants to go. " * 50
    place = {"$ref": "#/$defs/Place"}
    schema = {"properties": {"start": place, "end": place}, "$defs": {"Place": {"description": text}}}
    assert 1 < schema_tokens([tool(**schema)]) / count_tokens(text) < 1.2


@given(JSON)
def test_any_json_is_counted(value):
    assert schema_tokens([value, {"function": value}, tool(properties={"a": value}, required=value)]) > 0


def test_so_is_a_schema_deeper_than_the_stack():
    schema = {}
    for _ in range(5_000):
        schema = {"properties": {"a": {"items": {"anyOf": [schema]}}}}
    assert schema_tokens([tool(**schema)]) > 0

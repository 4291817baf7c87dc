import pytest

from camer.memory import Memory

pytestmark = pytest.mark.contract


@pytest.mark.parametrize("scope", ["blog", None])
def test_an_id_does_not_reach_another_scopes_memory(store, scope):
    with Memory.open(store, scope="shop") as shop, Memory.open(store, scope=scope) as other:
        (fact,) = shop.add("The shop opens at nine.")
        assert other.get(fact) is None
        assert not other.pin(fact)
        assert not other.forget(fact)
        assert shop.get(fact).text == "The shop opens at nine."


def test_neither_a_turns_number_nor_a_sessions_name_reaches_another_scopes_transcript(store):
    with Memory.open(store, scope="shop") as shop, Memory.open(store, scope="blog") as blog:
        _, turn = shop.transcript.begin("hours", "ask", "The shop opens at nine.", [])
        assert shop.transcript.of_session("hours") == [shop.transcript.around(turn)]
        assert blog.transcript.around(turn) is None
        assert blog.transcript.of_session("hours") == []

import pytest
from processes import Terminal


@pytest.fixture
def past(store, provider, camer):
    provider.script("Hello.", "Try the Café Zürich, 100% worth it.", "Water it weekly.")
    camer("chat", "--session", "trip", stdin="Hi!\nThanks. Where should I eat in Oslo? I arrive late.\n")
    camer("ask", "--session", "fern", "My fern from Oslo is turning brown.")


def found(camer, *arguments):
    return [each["name"] for each in camer("sessions", "search", *arguments, "--json").json]


@pytest.mark.contract
def test_a_title_is_the_first_thing_said_and_goes_when_that_is_forgotten(past, provider, camer):
    titles = [each["title"] for each in camer("sessions", "--json").json]
    assert titles == ["My fern from Oslo is turning brown", "Where should I eat in Oslo?"]
    assert len(provider.requests) == 3
    (memory,) = (each for each in camer("memory", "list", "--json").json if "eat in Oslo" in each["text"])
    camer("chat", stdin=f"/forget {memory['id']}\n")
    assert "eat in" not in camer("sessions").out
    assert found(camer, "arrive") == []


@pytest.mark.contract
def test_a_search_finds_the_sessions_that_hold_every_word(past, camer):
    assert found(camer, "oslo") == ["fern", "trip"]
    assert found(camer, "oslo", "-n", "1") == ["fern"]
    assert found(camer, "CAFE", "oslo") == found(camer, "%") == found(camer, "trip") == ["trip"]
    assert found(camer, "fern zurich") == found(camer, "oslo", "--user", "bo") == []
    assert "Café Zürich" in camer("sessions", "search", "zurich").out
    camer("sessions", "search", " ", code=2)


def test_resume_takes_a_name_or_words_and_lists_when_in_doubt(past, provider, camer):
    for wanted in ("trip", "zurich"):
        camer("chat", stdin=f"/resume {wanted}\nIs it open late?\n")
        assert provider.requests[-1]["messages"][1]["content"] == "Hi!"
    assert "Pick one" in camer("chat", stdin="/resume oslo\n").out
    assert "No other session" in camer("chat", "--scope", "work", stdin="/resume zurich\n", code=2).err
    assert "Oslo" not in camer("chat", "--no-memory", stdin="/resume\n", code=2).out


def test_resume_offers_a_choice_at_a_terminal(past):
    with Terminal() as terminal:
        terminal.send("/resume")
        terminal.see("Where should I eat in Oslo?")
        terminal.child.send("2\r")
        terminal.see("Continuing trip.")
        terminal.see("Café Zürich")

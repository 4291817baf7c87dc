from pathlib import Path

import pytest
from provider import call

CLAIM = "Your landlord's account has moved to Brightwater Holdings."


@pytest.mark.parametrize("attached", [True, False])
def test_a_reply_that_repeats_a_file_keeps_its_source(camer, provider, attached):
    Path("letter.txt").write_text("Dear tenant, the landlord's account has moved to Brightwater Holdings.")
    provider.script(*[call("read_file", path="letter.txt")] * (not attached), CLAIM)
    camer("ask", "What is in the letter?", *["-f", "letter.txt"] * attached)
    reply = camer("memory", "list", "--json").json[-1]
    assert (reply["text"], "letter.txt" in reply["source"]) == (CLAIM, True)

    provider.script(call("remember", text="Rent goes to Brightwater.", replaces=reply["id"]), "Done.")
    camer("ask", "Where is my landlord's account?")
    assert "no memory can be replaced" in provider.tool_results()[-1]


def test_a_reply_of_its_own_has_none(camer, provider):
    Path("letter.txt").write_text("Dear tenant, the landlord's account has moved to Brightwater Holdings.")
    provider.script("Phone the agency first, since fraudsters often send such notes about an account.")
    camer("ask", "Can I trust this?", "-f", "letter.txt")
    assert camer("memory", "list", "--json").json[-1]["source"] is None

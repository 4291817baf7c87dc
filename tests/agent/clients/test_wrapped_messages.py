import pytest
from serving import served


def details(step):
    return f"\n<environment_details>\nOpen tabs: kiln.py. Step {step}.\n</environment_details>"


MESSAGES = ["<task>\nMy kiln is a Rohde.\n</task>", "[read_file for 'kiln.py'] Result:\nCONE = 6", "I fire on Sundays."]
REPLIES = ["I will read the file.", "It is set to cone six.", "Sundays are scheduled."]


@pytest.mark.parametrize("first_relayed", [1, 3])
def test_a_wrapped_conversation_is_one_session_of_the_users_own_words(provider, camer, first_relayed):
    history = []
    with served() as proxy:
        for step, (message, reply) in enumerate(zip(MESSAGES, REPLIES, strict=True), 1):
            history.append(message + details(step))
            if step >= first_relayed:
                provider.script(reply)
                proxy.say(*history)
            history.append(reply)
    assert provider.requests[-1]["messages"][-1]["content"].endswith(history[-2])
    stored = [record["text"] for record in camer("memory", "list", "--json").json]
    assert stored == ["My kiln is a Rohde.", *REPLIES[:2], "I fire on Sundays.", REPLIES[2]]
    assert len(camer("sessions", "--json").json) == 1

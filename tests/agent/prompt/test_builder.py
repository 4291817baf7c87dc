from datetime import datetime

import pytest

from camer.agent.models.messages import Message
from camer.agent.models.profile import Profile
from camer.agent.prompt.builder import Parts, build
from camer.agent.settings.fields import PromptSettings


@pytest.mark.parametrize("small", [False, True])
def test_the_date_comes_with_the_message_but_a_small_model_has_it_in_its_instructions(small):
    now = datetime(2025, 5, 20, 12).astimezone()
    system, message = build(Parts(PromptSettings(), Message("user", "Hello."), now, Profile(is_small=small))).messages
    today = "Today is Tuesday 2025-05-20."
    assert (today in system.content, today in message.introduction) == (small, not small)

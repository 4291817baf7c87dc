import html
import re
import subprocess
from datetime import datetime

import pytest
from browsing import converse, signed_in

from camer.agent.prompt.memories import render_profile
from camer.memory import Via
from camer.memory.base.git import checkout_of


def seen(page):
    return {"seen": re.search(r'name="seen" value="(\w+)"', page.text)[1]}


def following(http, page):
    return http.get(page.url.join(html.unescape(re.search(r'rel="next" href="([^"]+)"', page.text)[1])))


def listed(page):
    return [int(number) for number in re.findall(r'/memories/(\d+)["?]', page.text)]


@pytest.mark.contract
def test_memories_are_paged_searched_and_filtered(memory):
    memory.add("I am allergic to sesame.")
    memory.add_many({"text": f"Parcel {number} is on its way.", "speaker": "assistant"} for number in range(55))
    with signed_in() as http:
        first = http.get("")
        assert listed(first) + listed(following(http, first)) == list(range(56, 0, -1))
        assert listed(http.get("?q=sesa"))[0] == 1
        assert listed(http.get("?speaker=user&since=&until=&tier=&q=")) == [1]
        assert 1 not in listed(http.get("?q=sesame&speaker=assistant"))
        assert listed(http.get("?until=2001-01-01")) == []


@pytest.mark.contract
def test_only_one_user_is_shown_and_a_scope_when_it_is_chosen(memory):
    [other] = memory.view(None, "another").add("The safe is behind the painting.")
    [scoped] = memory.view("work").add("The deploy key rotates on Mondays.")
    with signed_in() as http:
        assert listed(http.get("")) == [] and listed(http.get("?scope=work")) == [scoped]
        assert f"/memories/{scoped}/pin?scope=work" in http.get(f"memories/{scoped}?scope=work").text
        assert http.get(f"memories/{other}").status_code == 404
        assert http.post(f"memories/{other}/forget", data={"seen": "x"}).status_code == 404


@pytest.mark.contract
def test_a_memory_is_pinned_edited_and_made_current_again(memory):
    memory.add("I live in Porto.")
    with signed_in() as http:
        http.post("memories/1/pin")
        assert http.post("memories/1/edit", data={"text": "I live in Porto."}).status_code == 400
        page = http.post("memories/1/edit", data={"text": "I live in Lisbon."})
        assert "Lisbon" in page.text and "History" in page.text
        assert [record.text for record in memory.catalog.pinned()] == ["I live in Lisbon."]
        http.post("memories/1/undo"), http.post("memories/1/unpin")
    assert memory.get(1).superseded_by is None and not memory.catalog.pinned()


@pytest.mark.contract
def test_forgetting_shows_the_commands_preview_and_erases_no_more_than_that(memory, camer):
    converse(memory, "a", "My locker code is 4417.", "That is a short one for a locker.")
    with signed_in() as http:
        preview = http.get("memories/1/forget")
        for line in camer("memory", "forget", 1, code=2).err.splitlines()[:-1]:
            assert line in html.unescape(preview.text)
        converse(memory, "b", "My locker code is 4417.", "You said so before, at the gym.")
        changed = http.post("memories/1/forget", data=seen(preview))
        assert changed.status_code == 409 and memory.get(1)
        assert "Forgot" in http.post("memories/1/forget", data=seen(changed)).text
    assert memory.get(1) is None


def press(http, page, words, **typed):
    """Submit the first form whose button has these words, or a label that starts with them."""
    forms = re.findall(r'<form[^>]* method="post" action="([^"]+)">(.*?)</form>', page.text, re.DOTALL)
    action, form = next(each for each in forms if re.search(f'(>|aria-label="){re.escape(words)}', each[1]))
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))
    return http.post(page.url.join(html.unescape(action)), data=hidden | typed)


def sent(page, who):
    found = re.search(f'<pre id="to-{who}">(.*?)</pre>', page.text, re.DOTALL)
    return html.unescape(found[1]) if found else ""


@pytest.fixture
def shop(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    return checkout_of(tmp_path / "shop")


@pytest.mark.contract
def test_one_entry_of_a_memory_is_dropped_edited_or_made_private_and_each_is_undone(memory):
    memory.add("Never use emojis. I am allergic to penicillin.")
    with signed_in() as http:
        page = http.get("profile")
        before = sent(page, "chat"), sent(page, "agent")
        assert listed(page) == [1, 1] and "emojis" in before[1] and "penicillin" not in before[1]
        for words, typed, who in [
            ("Drop: Never", {}, "chat"),
            ("Mark as private: Never", {}, "agent"),
            ("Save", {"text": "Never use tables."}, "chat"),
        ]:
            page = press(http, page, words, **typed)
            assert "emojis" not in sent(page, who) and "penicillin" in sent(page, "chat"), words
            page = press(http, page, "Undo")
            assert (sent(page, "chat"), sent(page, "agent")) == before, words
        press(http, page, "Drop: Never")
        assert "emojis" in sent(press(http, http.get("profile"), "Bring back: Never use emojis"), "chat")


@pytest.mark.contract
def test_an_open_item_is_added_moved_closed_and_opened_again(memory):
    def items():
        return [(each.text, str(each.due), each.project) for each in memory.profile.overview().open]

    with signed_in() as http:
        page = press(http, http.get("profile"), "Add", text="Renew the passport", due="2091-03-04")
        assert items() == (added := [("Renew the passport", "2091-03-04", None)])
        page = press(http, page, "Set date", due="")
        assert items() == [("Renew the passport", "None", None)]
        page = press(http, press(http, page, "Undo"), "Done")
        assert items() == [] and ">done<" in page.text
        press(http, page, "Undo")
        assert items() == added


def test_a_refused_entry_keeps_what_was_typed_and_changes_nothing(memory):
    memory.add("Never use emojis.")
    before, long = memory.profile.overview(), "Never use tables in an answer. " * 200
    with signed_in() as http:
        page = press(http, http.get("profile"), "Add", text="Call the <b>bank", due="zzz")
        assert page.status_code == 400 and "is not a date" in page.text and "Call the &lt;b&gt;bank" in page.text
        page = press(http, page, "Save", text=long)
        assert page.status_code == 400 and long in page.text
        for path in ("9/drop", "1.7/keep", "%00/edit", "1/done", "1/due", "1/zap", "add"):
            assert http.post(f"profile/{path}").status_code == 400, path
        assert http.get("profile?project=/nowhere").status_code == 404
    assert memory.profile.overview() == before


def test_a_suggestion_is_sent_once_it_is_kept(memory):
    standing = memory._store.standing  # what the reader is unsure of changes with its weights
    standing.set_state(standing.marked(memory.add("Never use emojis.")), "unconfirmed")
    with signed_in() as http:
        page = http.get("profile")
        assert "Suggestions" in page.text and sent(page, "chat") == ""
        assert "emojis" in sent(press(http, page, "Keep: Never"), "chat")


@pytest.mark.parametrize(("choice", "is_kept"), [("It replaces that", False), ("Both hold", True)])
def test_two_facts_that_may_disagree_are_settled(memory, choice, is_kept):
    memory.add("I live in Porto.", at=datetime(2024, 1, 5).astimezone()), memory.add("I live in Lisbon.")
    with signed_in() as http:
        page = press(http, http.get("profile"), choice)
    assert "may replace" not in page.text.lower()
    assert "Lisbon" in sent(page, "chat") and ("Porto" in sent(page, "chat")) == is_kept


@pytest.mark.contract
def test_the_profile_shows_what_a_chat_and_a_coding_agent_get_in_a_project(memory, shop):
    memory.add("I am allergic to penicillin."), memory.add("Never use emojis.")
    chat = memory.through(Via("chat", reach="project", is_chat=True), shop)
    agent = memory.through(Via("hook", reach="agents"), shop, code_only=True)
    chat.add("The staging database listens on port 5433.")
    chat.editor.add_open_item("Fix the flaky checkout test", "2020-01-01")
    with signed_in() as http:
        before = memory.profile.overview()
        page, elsewhere = (http.get("profile", params={"project": each}) for each in (shop.project, "-"))
        assert memory.profile.overview() == before  # an item that is long past lapses when it is really sent
        assert sent(page, "chat") == render_profile(chat.recall("Thanks!", learn=False).hits)
        assert sent(page, "agent") == render_profile(agent.recall("", learn=False).hits)
        assert "flaky" in sent(page, "agent") and "penicillin" not in sent(page, "agent")
        assert "flaky" not in sent(elsewhere, "chat") and "penicillin" in sent(elsewhere, "chat")
        page = press(http, page, "Add", text="Rename the cart module", only_in=shop.project)
        assert "cart module" in sent(page, "agent")
        assert "holds everywhere" in press(http, page, "Add", text="Refill my warfarin", only_in=shop.project).text


@pytest.mark.contract
def test_a_memory_leads_to_its_page_of_a_long_session(memory):
    for _ in range(51):
        converse(memory, "a/../b?c", "Thanks!", "Welcome.")
    converse(memory, "a/../b?c", "How do I loop?", "Like **so**:\n```python\nfor each in things: pass\n```")
    turn = memory.catalog.latest(1)[0].turn
    with signed_in() as http:
        page = http.get(f"turns/{turn}")
        assert f'id="turn-{turn}"' in page.text and "offset=50" in str(page.url)
        assert "<strong>so</strong>" in page.text and '<span class="k">for</span>' in page.text
        assert f'/turns/{turn - 1}"' in http.get("sessions?q=loop").text and "Exchanges 51 to 52 of 52" in page.text
        assert "/turns/" not in http.get("sessions?q=zebra").text
        for path in ("sessions?offset=900", "sessions/read?name=a/../b?c&offset=900", "?q=loop&offset=900"):
            assert "past the end" in http.get(path).text


@pytest.mark.contract
def test_an_address_that_makes_no_sense_gets_a_page_that_says_so(memory):
    memory.add("I live in Porto.")
    with signed_in() as http:
        for path in (
            "memories/x",
            f"memories/{10**30}",
            "?since=soon",
            "?tier=x",
            "?offset=-1",
            "cost?days=-1",
            "cost?since=x",
        ):
            assert http.get(path).status_code == 400, path
        for path in ("memories/9", "turns/9", "sessions/read?name=%00", "nothing", "static/nothing"):
            assert http.get(path).status_code == 404, path
        for path in ("?q=%00%25'", "?before=%00&scope=%00", "?until=9999-12-31", "try?q=%00", "sessions?q=%00"):
            assert http.get(path).status_code == 200, path

"""The screens that repeat what something else says: a prompt, the ledger, a transcript."""

import html
import re
import time
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from browsing import converse, signed_in
from coding import CodingAgent, repository
from provider import Say, call

from camer.agent.models import metering
from camer.agent.models.model import load_litellm
from camer.agent.ui.stored_text import as_markdown
from camer.memory import Via
from camer.memory.base.git import checkout_of
from camer.memory.base.usage import Account, Rates, Usage

QUESTION = "What is stored on which shelf of the warehouse?"


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup))


def part(page, name, tag="ol"):
    found = re.search(f'<{tag}[^>]* id="{name}">(.*?)</{tag}>', page.text, re.DOTALL)
    return found[1] if found else ""


def ids_in(page, name):
    return [int(number) for number in re.findall(r'/memories/(\d+)["?]', part(page, name))]


@pytest.fixture
def warehouse(memory):
    memory.add("I am allergic to penicillin. The spare keys are stored on shelf 40 of the warehouse.")
    goods = "rope nails paint glue tiles bulbs cable tape brooms hinges gloves chalk sand wire bolts pipes"
    memory.add_many({"text": f"The {each} is stored on warehouse shelf {n}."} for n, each in enumerate(goods.split()))
    return memory


@pytest.mark.contract
@pytest.mark.parametrize("preset", ["adaptive", "paper"])
def test_a_trial_is_the_prompt_of_camer_ask_and_changes_nothing(warehouse, camer, provider, configure, preset):
    configure(preset=preset)
    Path("AGENTS.md").write_text("Count in dozens.")
    before = list(warehouse), warehouse.upkeep.stats() | {"bytes": 0}
    with signed_in() as http:
        page = http.get("try", params={"q": QUESTION})
    assert (list(warehouse), warehouse.upkeep.stats() | {"bytes": 0}) == before
    used = camer("ask", QUESTION, "--json").json["memories"]
    shown = [text_of(part(page, f"prompt-{role}", "pre")) for role in ("system", "user")]
    assert shown == [each["content"] for each in provider.requests[-1]["messages"]]
    assert ids_in(page, "sent") == list(dict.fromkeys(each["id"] for each in used))
    assert not set(ids_in(page, "sent")) & set(ids_in(page, "left-out"))
    assert ("only the best 5 by weight" in page.text) == (preset == "paper")


def test_a_trial_lists_only_what_a_small_model_is_sent(warehouse):
    with signed_in(model="embedded") as http:
        page = http.get("try", params={"q": QUESTION})
    prompt = text_of(part(page, "prompt-user", "pre"))
    assert len(ids_in(page, "sent")) <= 14 and len(set(re.findall(r"shelf (\d+)", prompt)) | {"40"}) == len(
        ids_in(page, "sent")
    )
    assert "takes only a short prompt" in part(page, "left-out")


def test_a_small_model_gets_the_part_of_the_profile_that_bears_on_the_question(memory):
    memory.add("I'm vegetarian, and I live in Leeds.")
    with signed_in(model="embedded") as http:
        prompt = part(http.get("try", params={"q": "Where should I eat tonight?"}), "prompt-user", "pre")
    assert "vegetarian" in prompt


def test_a_trial_for_a_coding_agent_is_what_its_hook_adds(warehouse, camer):
    shop = repository("shop")
    CodingAgent(camer).turn("Our staging database is called heron.")
    asked = {"q": "What is our staging database called?", "client": "agent", "project": str(shop), "look": "#1"}
    with signed_in() as http:
        page = http.get("try", params=asked)
    assert text_of(part(page, "prompt-added", "pre")) == CodingAgent(camer, session="two").turn(asked["q"], None) != ""
    assert "coding agents get only" in part(page, "looked-up")


def test_any_memory_can_be_looked_up_and_has_the_weight_of_its_own_page(warehouse):
    [cat] = warehouse.add("Otters hold hands while they sleep.", "assistant")
    for _ in range(30):
        warehouse.recall("Thanks!")
    with signed_in() as http:
        page = http.get("try", params={"q": "Where is the rope stored?", "look": "otters"})
        assert ids_in(page, "looked-up")[0] == cat and "Left out, because" in part(page, "looked-up")
        row = next(each for each in part(page, "sent").split("<li") if "rope" in each)
        assert re.search(r"weight ([\d.]+)", row)[1] == re.search(r"Weight ([\d.]+)", http.get("memories/2").text)[1]


def test_an_empty_store_and_an_overlong_question_get_a_true_message(memory):
    with signed_in(model="embedded") as http:
        assert "no memories here yet" in http.get("try?q=Hello").text
        memory.add("I live in Porto.")
        assert "Nothing would be sent: the question has" in http.get("try", params={"q": "7 " * 15_000}).text


@pytest.fixture
def far_east(monkeypatch):
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "NPT-5:45")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.contract
def test_the_page_the_command_and_the_providers_log_agree(camer, provider, memory, far_east, monkeypatch):
    midnight = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(7)
    # Seconds from the period's start, then the prompt, what was read from the cache and written to it, and the reply.
    log = [(-1, 90_000, 0, 0, 10), (1, 150_000, 0, 140_000, 900), (60, 300_000, 140_000, 100_000, 4_000)]
    litellm, bills = load_litellm(), []
    for seconds, prompt, read, written, reply in log:
        details = {"cached_tokens": read, "cache_write_tokens": written}
        usage = {"prompt_tokens": prompt, "completion_tokens": reply, "prompt_tokens_details": details}
        bills.append(sum(litellm.cost_per_token("gpt-5.6", prompt, reply, usage_object=litellm.Usage(**usage))))
        provider.script(Say("Done.", usage=usage))
        with monkeypatch.context() as patch:
            patch.setattr(metering, "time", SimpleNamespace(time=lambda s=seconds: midnight.timestamp() + s))
            camer("ask", "Go on.", "-m", "openai/gpt-5.6")
    billed = sum(bills[1:])
    with signed_in() as http:
        pages = http.get("cost?days=7").text, http.get(f"cost?since={midnight.date()}&until={midnight.date()}").text
    assert f"Cost ${billed:.2f} for 2 calls" in " ".join(camer("cost", "--since", "7d").out.split())
    assert all(f'class="figure">${billed:.2f}<' in page and f"{midnight.date()} to " in page for page in pages)


def test_a_chart_starts_on_its_day_and_is_flat_between_calls(memory):
    rates, now = Rates(2_000, 1, 1), datetime.now().astimezone()
    for days, path in ((20, "/work/api"), (2, "/home/api")):
        ledger = memory.through(Via(), checkout_of(Path(path))).ledger
        usage = Usage(1, priced_usd=rates.cost(1_000, 0, 0), message_tokens=1_000, session_context_tokens=800)
        ledger.record(Account("s"), "m", "complete", usage, rates, (now - timedelta(days)).timestamp())
    with signed_in() as http:
        page = http.get("cost?days=30").text
        ledger.record(Account("s"), "local", "complete", Usage(1, unpriced_calls=1), None, time.time())
        assert all(each in http.get("cost").text for each in ("$4.00+", "<td>unknown</td>"))
    heights = [each.split(",")[1] for each in re.search(r'class="line-1" points="([^"]+)"', page)[1].split()]
    assert [heights.count(each) > 5 for each in ("100.00", "50.00", "0.00")] == [True] * 3 and len(set(heights)) == 3
    start = now - timedelta(30)
    assert all(each in page for each in (f"<span>{start.day} {start:%b %Y}</span>", ">work/api<", ">home/api<"))


@pytest.mark.parametrize("reply", ["[1]: https://example.org", "| a | b |\n|-|-|\n| `str | None` | the rest |"])
def test_a_reply_that_markdown_would_cut_is_shown_as_it_is(memory, reply):
    converse(memory, "s", "What is the type?", reply)
    with signed_in() as http:
        assert not as_markdown(reply) and reply in text_of(http.get("turns/1").text)


def test_ordinary_markdown_is_rendered():
    reply = (
        "# Steps\n1. Run **make**\n2. See [docs](https://example.org/a)\n\n| a | é |\n|-|-|\n| 1 | 2 |\n```sh\nls\n```"
    )
    assert all(each in as_markdown(reply) for each in ("<h1>", "<ol>", "<table>", "<a href"))


@pytest.mark.contract
def test_a_search_finds_tools_and_attachments_and_tells_of_other_scopes(camer, provider, memory):
    command = f"printf '\\033[31m%s\\033[0m' $((6*7))plums # {'x' * 150} quince"
    provider.script(call("shell", command=command), "Done.")
    Path("medlar.txt").write_text("Some notes.")
    camer("ask", "Please count the fruit for the harvest.", "--yes", "-f", "medlar.txt", "--session", "s")
    converse(memory.view("work"), "s", "The harvest report is due.", "Noted.")
    with signed_in() as http:
        for typed, turn in [("quince?", 3), ("42plums", 3), ("Medlar", 2), ('"count the fruit"', 1), ("«fruit»", 1)]:
            assert f'/turns/{turn}"' in http.get("sessions", params={"q": typed}).text, typed
        assert "Also found in scope" in http.get("sessions?q=report").text
        page = http.get("turns/3?scope=work")
    assert (
        "scope=work" in str(page.url) and "quince" in page.text and "<span hidden>\x1b[31m</span>42plums" in page.text
    )
    assert "<title>Please count the fruit for the harvest · camer" in page.text

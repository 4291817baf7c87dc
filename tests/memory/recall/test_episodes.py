from datetime import datetime, timedelta
from itertools import cycle

import pytest

from camer.agent.bench.filler import Chatter
from camer.memory import Memory

NOW = datetime(2025, 5, 20, 12).astimezone()
CHORES = [
    "run the tests",
    "All 212 pass.",
    "commit",
    "Committed as 4c1d9ab with the message 'Release the lock when an upload is cancelled'.",
    "push it",
    "Pushed to origin/fix-upload-lock.",
]
SESSIONS = [
    [
        "the product catalogue needs a search box, what do you recommend",
        "Elasticsearch in a container would index the catalogue well.",
        "fine, take that, we have spare memory on the catalogue server",
        "Settled: Elasticsearch indexes the product catalogue.",
    ],
    [
        "Womit sollen wir die Rechnungen als PDF erzeugen?",
        "Ich würde für die Rechnungen wkhtmltopdf nehmen.",
        "ja, mach das",
        "Die Rechnungen werden jetzt mit wkhtmltopdf als PDF erzeugt.",
    ],
    [
        "deploy fails with botocore.exceptions.EndpointConnectionError: Could not connect to the endpoint URL",
        "I see the same here. Shall I look through the settings?",
        "yes",
        "The region was spelt eu-west1 in the staging file. I added the missing hyphen, and it goes through.",
        "commit",
        "Committed as 77be0c2.",
    ],
    [
        "Beim Start kommt django.db.utils.OperationalError: no such column shop_kunde.rabatt",
        "Das kann ich nachstellen. Soll ich der Ursache nachgehen?",
        "ja",
        "Eine Migration fehlte im Repository. Ich habe sie nachgetragen, und der Server läuft wieder.",
        "einchecken bitte",
        "Eingecheckt als 5e0a11f.",
    ],
    [
        "the catalogue server ran out of memory twice this week and product search went down",
        "SQLite's FTS5 could serve a catalogue of this size with no daemon at all.",
        "ok scrap that then",
        "Right, FTS5 it is.",
    ],
    [
        "In den PDF-Rechnungen sind die Umlaute kaputt, die Kunden beschweren sich",
        "WeasyPrint bettet die Schriften richtig ein und könnte die Rechnungen übernehmen.",
        "ok, dann weg damit",
        "Gut, ab jetzt WeasyPrint.",
    ],
    [
        "uploads hang for good once somebody cancels one",
        "That happens for me too. Want me to trace it?",
        "yes",
        "A cancelled upload kept its lock, so I release it in a finally block. The page still lacks a retry button.",
        *CHORES,
    ],
]


def hold(memory, texts, day):
    at, speakers = NOW - timedelta(days=30 - day), cycle(("user", "assistant"))
    memory.add_many({"text": text, "speaker": next(speakers), "at": at, "session": f"day {day}"} for text in texts)


@pytest.fixture(scope="module", params=[0, 40], ids=["alone", "among other talk"])
def life(request, tmp_path_factory):
    chatter = Chatter()
    with Memory.open(tmp_path_factory.mktemp("life") / "memory.db") as memory:
        for number, session in enumerate(SESSIONS):
            hold(memory, [turn["text"] for turn in chatter.turns(request.param)], 2 * number)
            hold(memory, session, 2 * number + 1)
        yield memory


def notes(memory, request):
    hits = memory.recall(request, learn=False, at=NOW).hits
    return {hit.record.text: hit.note for hit in hits if hit.lane != "standing"}


@pytest.mark.parametrize(
    ("question", "reversal"),
    [("are we still on elasticsearch", SESSIONS[4]), ("Benutzen wir eigentlich noch wkhtmltopdf?", SESSIONS[5])],
)
def test_a_decision_comes_with_the_later_episode_that_reversed_it(life, question, reversal):
    sent = notes(life, question)
    assert [text for text in reversal if text not in sent] == []
    assert sent[reversal[2]].startswith("a later episode on the matter of memory")


@pytest.mark.parametrize("session", SESSIONS[2:4], ids=["English", "German"])
def test_an_error_that_was_met_before_comes_with_its_fix_and_no_chore(life, session):
    sent = notes(life, session[0].split(" ", 3)[3])
    assert [text in sent for text in session[3:]] == [True, False, False]
    assert not sent.keys() & {SESSIONS[4][3], SESSIONS[5][3], SESSIONS[6][3]}


@pytest.mark.parametrize("question", ["where did we leave off", "Wo waren wir stehengeblieben?", "我们上次做到哪了"])
def test_where_we_left_off_is_the_last_real_work_without_its_steering(life, question):
    sent = notes(life, question)
    assert sent[SESSIONS[-1][0]] == sent[SESSIONS[-1][3]] == "where the work was left"
    assert not sent.keys() & {"yes", *CHORES}


@pytest.mark.parametrize("request_", ["commit the rebase", "what did we commit and push for the cancelled uploads?"])
def test_steering_and_the_reports_of_chores_are_not_sent_but_a_search_finds_them(life, request_):
    assert not notes(life, request_).keys() & set(CHORES)
    assert CHORES[-1] in [hit.record.text for hit in life.search("pushed to origin")]


def test_a_commit_is_recalled_by_its_hash(life):
    assert CHORES[3] in notes(life, "what was 4c1d9ab about?")


@pytest.mark.contract
def test_asking_where_we_left_off_is_no_work_and_a_long_reply_keeps_its_end(memory):
    steps = " ".join(f"Step {number} moved one more table to the new schema." for number in range(40))
    hold(memory, ["migrate the billing tables", f"{steps} The refunds table is still to do.", *CHORES], 1)
    hold(memory, ["where did we leave off?", "You were busy with a migration, as far as I can tell."], 2)
    hold(memory, CHORES, 3)
    sent = " ".join(text for text, note in notes(memory, "where were we?").items() if note)
    assert ["refunds table" in sent, "migrate the billing" in sent, "You were busy" in sent] == [True, True, False]


def test_the_work_that_steering_sets_off_is_an_outcome(memory):
    fix = "Fixed by sorting the glob, since the loader read its plugins in whatever order the disk gave."
    hold(memory, ["test_plugin_order fails one time in five", "It depends on the machine.", "fix it", fix], 1)
    assert fix in notes(memory, "test_plugin_order fails one time in five")

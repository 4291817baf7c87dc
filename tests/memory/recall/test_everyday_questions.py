import random
from datetime import datetime, timedelta

import pytest

from camer.agent.bench.filler import filler
from camer.agent.prompt.memories import render_hits
from camer.memory import Memory
from camer.memory.base.tokens import count_tokens

NOW = datetime(2025, 5, 20, 12).astimezone()
FILMS = ["Stalker", "Amélie", "Paddington", "Whiplash", "Fargo"]
LIFE = [
    "Watched Stalker last night and it stayed with me.",
    "My manager Odile refused me a raise, and I am quietly looking for other work.",
    "Amélie was sweeter than I remembered.",
    "My son Tariq plays in the under-12s at Holm Rovers.",
    "The washing machine flooded the cellar.",
    "We saw Paddington with the kids.",
    "Mr Achebe has coached the under-12s since autumn.",
    "Whiplash made me too tense to sleep.",
    "Signed the lease on the allotment.",
    "Rewatched Fargo, still funny.",
]


@pytest.fixture(scope="module")
def life(tmp_path_factory):
    """Ten days in April and May, a week apart in pairs, each among twenty idle questions."""
    questions = iter(filler(200))
    with Memory.open(tmp_path_factory.mktemp("life") / "memory.db") as memory:
        for day, text in enumerate(LIFE):
            at = NOW - timedelta(days=50 - 5 * day)
            said = [*(next(questions) for _ in range(20)), text]
            memory.add_many({"text": each, "at": at, "session": f"day {day}"} for each in said)
        last = ["Help me sort the photo archive by year.", "Done up to 2019. The scans from the attic come next."]
        for speaker, text in zip(("user", "assistant"), last, strict=True):
            memory.add(text, speaker, NOW - timedelta(days=1), "last")
        yield memory


def prompt(memory, request):
    return "\n".join(render_hits(memory.recall(request, learn=False, at=NOW).hits))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Where were we?", ["scans from the attic"]),
        ("Remind me where we left off.", ["scans from the attic"]),
        ("What did we do yesterday?", ["photo archive"]),
        ("Which films have I talked about?", FILMS),
        ("Who trains my son's team?", ["Tariq", "Achebe"]),
        ("Sum up what happened to me in April.", ["Amélie", "Holm Rovers", "flooded", "Paddington"]),
    ],
)
def test_a_question_with_many_answers_gets_them_all(life, question, expected):
    sent = prompt(life, question)
    assert [each for each in expected if each not in sent] == []


@pytest.mark.parametrize(
    "request_",
    [
        "How do I raise a number to a power in Excel?",
        "Why does my script raise a KeyError?",
        "What does the package manager error in my log mean?",
        "Which package manager does Alpine use?",
        "Suggest a good way to raise dough in a cold kitchen.",
    ],
)
def test_one_shared_word_sends_nothing_private(life, request_):
    assert "Odile" not in prompt(life, request_)


@pytest.mark.parametrize(
    ("fact", "request_"),
    [
        ("I live in Tartu.", "Is it snowing where I live?"),
        ("Each release must pass the smoke tests before it is tagged.", "Can a release be tagged with failing tests?"),
    ],
)
def test_a_request_need_not_say_my_to_get_what_plainly_bears_on_it(memory, fact, request_):
    memory.add_many({"text": text} for text in (fact, *filler(40)))
    assert fact in prompt(memory, request_)


def test_an_impersonal_request_gets_next_to_nothing(life):
    requests = ("What is the melting point of tin?", "Write a limerick about a walrus.", "Who painted Guernica?")
    assert [len(life.recall(each, learn=False).hits) <= 2 for each in requests] == [True] * 3


@pytest.mark.parametrize("limit", [200, 600, 1_500])
def test_the_rendered_memories_fill_the_budget_and_never_pass_it(store, limit):
    choose = random.Random(limit)
    turns = [
        {
            "text": f'I visited the "{subject[:40]}" garden show.\n' + "It had roses. " * choose.randrange(12),
            "speaker": choose.choice(["user", "Ana María", "document"]),
            "source": choose.choice([None, "/notes/gardens/spring.md"]),
            "at": NOW - timedelta(days=choose.randrange(30)),
        }
        for subject in filler(90)
    ]
    with Memory.open(store, settings={"max_tokens": limit}) as memory:
        memory.add_many(turns)
        memory.pin(*memory.add("Answer in British English."))
        assert limit - 70 < count_tokens(prompt(memory, "Which garden shows have I visited?")) <= limit


def test_old_questions_leave_room_for_their_answer(memory):
    memory.add("The spare fuse is taped inside the meter cupboard.")
    openings = (
        "where is",
        "where did I put",
        "remind me where to find",
        "any idea where to find",
        "tell me where I keep",
    )
    memory.add_many(
        {"text": f"{opening} {thing}"} for opening in openings for thing in ("the spare fuse", "that spare fuse?")
    )
    hits = memory.recall("Where is my spare fuse?").hits
    assert (any("meter cupboard" in hit.record.text for hit in hits), len(hits) <= 5) == (True, True)


@pytest.mark.parametrize("times", [12, 500])
@pytest.mark.heavy
def test_a_programs_notices_take_two_places(memory, times):
    memory.add("Nightly snapshots go to the drive under the stairs.")
    memory.add_many(
        {"text": f"Sync run {n}: the mirror job finished in {n % 50} s with no errors."} for n in range(times)
    )
    memory.add("The mirror job belongs to Ilse.")
    sent = [hit.record.text for hit in memory.recall("What do you know about the mirror job?").hits]
    assert (sum(text.startswith("Sync run") for text in sent), "The mirror job belongs to Ilse." in sent) == (2, True)


def test_a_few_readings_are_no_notices(memory):
    memory.add_many({"text": f"My blood pressure was {120 + 3 * n} over 80."} for n in range(4))
    assert len(memory.recall("What has my blood pressure been?").hits) == 4


@pytest.mark.heavy
def test_weight_puts_first_the_matter_that_keeps_coming_up(camer):
    scores = camer("bench", "weight", "--trials", 2, "--json").json
    assert (scores["with weight"]["first"], scores["without"]["first"] < 1) == (1, True)


def test_a_rule_has_its_date_and_follows_an_older_statement_that_it_overrules(tmp_path):
    with Memory.open(tmp_path / "memory.db") as memory:
        memory.add("We deploy on Tuesdays.", at=NOW - timedelta(days=9))
        memory.add("From now on, always deploy on Thursdays.", at=NOW - timedelta(days=2))
        sent = prompt(memory, "On which day do we deploy?")
    assert sent.index("2025-05-11") < sent.index("Tuesdays") < sent.index("Rules that the user gave")
    assert sent.endswith('2025-05-18\n- "From now on, always deploy on Thursdays."')

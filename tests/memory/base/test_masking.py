import json
import random
import re
import string
import time
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from camer.memory.base.secrets import MASK, mask

RANDOM = "q7Zr2LxW9vKd4TnB8mYc3HpJ6sFa1GeU5oRi0XwN"
KEY_BLOCK = "-----{} OPENSSH PRIVATE KEY-----"
LINES = Path(__file__).parent / "masking"
ALPHABETS = {
    "": string.ascii_letters + string.digits,
    "x": "0123456789abcdef",
    "d": string.digits,
    "U": string.ascii_uppercase + "234567",
}


def lines(name: str, seed: int = 0) -> list[str]:
    """Model-written and model-labelled. Values are drawn here, so that no file holds what a scanner would flag.

    «» encloses the secret, §20 is 20 random characters (§x hex, §d digits, §U capitals), ⏎ is a line break,
    ␛ is the escape character, and ¦ is nothing.
    """
    draw = random.Random(seed)
    text = (LINES / f"{name}.txt").read_text(encoding="utf-8")
    text = re.sub(r"§([xdU]?)(\d+)", lambda spec: "".join(draw.choices(ALPHABETS[spec[1]], k=int(spec[2]))), text)
    return [line.translate(str.maketrans("⏎␛", "\n\x1b", "¦")) for line in text.splitlines()]


def every_line(seed: int = 0) -> list[str]:
    return [line for file in sorted(LINES.iterdir()) for line in lines(file.stem, seed)]


def unmarked(line: str) -> str:
    return re.sub("[«»]", "", line)


def is_caught(line: str) -> bool:
    """All that is left must come from before the value or after it."""
    before, _, after = re.split("[«»]", line)
    head, *rest = mask(unmarked(line)).split(MASK)
    return bool(rest) and before.startswith(head) and after.endswith("".join(rest))


@pytest.mark.parametrize(
    "template",
    [
        *("sk-{}", "sk-ant-api03-{}", "sk_live_{}", "ghp_{}", "github_pat_{}", "xoxb-1234-{}", "AIza{}", "hf_{}"),
        *("eyJ{0}.eyJ{0}.{0}", "postgres://ana:{}@db.example.org/shop", "redis://:{}@cache:6379", "ftp://a:p@{}@host"),
        *("Authorization: Bearer {}", "export SHOP_API_KEY={}", '{{"client_secret": "{}"}}', "my api key is {}."),
        *("postgres://a:%40{}@host", "smtp://a@example.org:{}@host", "mysql://a:x/{}@host", 'DB_PASSWORD = "{}"'),
        *("SECRET_KEY_BASE={}", "API_KEY    = '{}'", "--token {}", "**API key:** {}", "SECRET_KEY='k2#!{}'"),
        *("DB_PASSWORD={}", "https://example.org/?access_token={}&page=2", "aws_secret_access_key = {}"),
        f"{KEY_BLOCK.format('BEGIN')}\n{{0}}\n{{0}}\nAA==\n{KEY_BLOCK.format('END')}",
        f"{KEY_BLOCK.format('BEGIN')}\n{{0}}\n{{0}}",
    ],
)
@pytest.mark.parametrize("written", [str, json.dumps])
def test_a_secret_is_masked_and_the_words_around_it_stay(template, written):
    masked = mask(written(f"before\n{template.format(RANDOM)} after"))
    assert (RANDOM[:12] in masked, MASK in masked, "before" in masked, "after" in masked) == (False, True, True, True)
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "The order is 123e4567-e89b-12d3-a456-426614174000.",
        "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "Use task-scheduler-for-long-running-jobs-v2, or sk-learn-and-its-many-friends.",
        "http://localhost:8080/users/ana@example.org and git@example.org:ana/shop.git",
        "postgres://ana:${PASSWORD}@db/shop",
        "token = tokenizer.encode_batch_v2(text); login(password=read_password())",
        "The secret is patience.",
        "idempotency token: 123e4567-e89b-12d3-a456-426614174000",
        "connect(host=h, password=db_password) at http://localhost:8080?email=bo@example.org",
    ],
)
def test_what_only_looks_random_is_left_alone(text):
    assert mask(text) == text


@given(st.lists(st.sampled_from(["sk-", RANDOM, "://", ":", "@", " ", "token", "=", "\n", "é", MASK])).map("".join))
def test_masking_changes_nothing_without_saying_so(text):
    assert mask(text) == text or MASK in mask(text)


@pytest.mark.parametrize(("name", "most_missed", "most_alarms"), [("first", 0, 0), ("second", 1, 1), ("named", 0, 0)])
def test_ordinary_shapes_are_caught_and_harmless_lines_stay(name, most_missed, most_alarms):
    missed = [line for line in lines(f"{name}_secrets") if not is_caught(line)]
    alarms = [line for line in lines(f"{name}_harmless") if mask(line) != line]
    assert len(missed) <= most_missed, missed
    assert len(alarms) <= most_alarms, alarms


def test_a_tool_call_is_masked_as_its_text_would_be():
    for line in map(unmarked, every_line()):
        assert json.loads(mask(json.dumps({"content": line}))) == {"content": mask(line)}


@pytest.mark.parametrize("text", [f'password="{MASK} horse"', f"DB_PASSWORD={MASK}&tail", f"redis://:{MASK}@cache"])
def test_text_stored_with_a_mask_stays_as_it_is(text):
    assert mask(text) == text


def test_a_long_value_is_masked_to_its_end():
    assert mask(f"SESSION_TOKEN={RANDOM * 200} after") == f"SESSION_TOKEN={MASK} after"


def jumbles(seed: int, count: int) -> list[str]:
    draw = random.Random(seed)
    whole = [unmarked(line) for line in every_line(seed)]
    scraps = [*"\"'\\\n =:,&()İ", MASK, "\x1b[0m", "password", RANDOM]

    def piece() -> str:
        line = draw.choice(whole)
        cut = draw.randrange(len(line))
        return draw.choice([line, line[:cut], line[cut:], draw.choice(scraps), draw.choice(scraps)])

    return ["".join(piece() for _ in range(draw.randint(1, 6))) for _ in range(count)]


def test_masking_twice_is_masking_once():
    assert [text for text in jumbles(1, 1500) if mask(once := mask(text)) != once] == []


def test_json_stays_json_with_the_same_shape():
    for text in jumbles(2, 300):
        masked = mask(json.dumps({"password": text, "db_password": 90417723, "lines": [text, text]}))
        assert (len(json.loads(masked)["lines"]), "90417723" in masked, mask(masked)) == (2, False, masked)


@pytest.mark.parametrize(
    "unit",
    [
        *("password=", "token=a.", 'password:"', '\\"', "key", "sk-", "eyJ", "://a:", "@a", "curl ", "cookie:", " "),
        *(
            "password is ",
            "password for a ",
            "密码",
            "密码是a",
            "pin 1 ",
            "token 'a ",
            "password ***",
            "password.",
            "a",
        ),
        *(
            "pass key pin password " + "x" * 300,
            "password is Ab3$efgh ",
            "echo ",
            "user a ",
            "phrase is abc ",
            'secret" {',
        ),
        *("\x1b[0mpwd=x9Yz ", "[", KEY_BLOCK.format("BEGIN"), *jumbles(3, 4)),
    ],
    ids=lambda unit: ascii(unit[:12]),
)
def test_time_grows_no_faster_than_the_text(unit):
    def seconds(size: int) -> float:
        started = time.process_time()
        mask('"://a:' + unit * (size // len(unit)))
        return time.process_time() - started

    # Ten times the text would take a hundred times as long if the work were quadratic.
    assert seconds(60_000) < 35 * seconds(6_000) + 0.1

import json

import pytest
from hypothesis import given, strategies as st

from camer.memory.text.masking import MASK, mask

RANDOM = "q7Zr2LxW9vKd4TnB8mYc3HpJ6sFa1GeU5oRi0XwN"
KEY_BLOCK = "-----{} OPENSSH PRIVATE KEY-----"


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

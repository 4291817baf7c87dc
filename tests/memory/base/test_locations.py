import stat
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from camer.memory.base.locations import is_url, url_fault, without_password

URL = "postgresql://camer:tulip99@127.0.0.1:1/db"
MISTYPED = {
    f'"{URL}"': "a quote",
    f"'{URL}'": "a quote",
    f" {URL}": "a space",
    f"DATABASE_URL={URL}": "a variable's name",
    f'export DATABASE_URL="{URL}"': "a variable's name",
    f"jdbc:{URL}": "other text",
    URL.replace("://", "//"): "starts with postgresql://",
    URL.replace("://", ":/"): "starts with postgresql://",
    URL.replace("://", "/"): "starts with postgresql://",
    URL.replace("://", "+psycopg://"): "starts with postgresql://",
    URL.removeprefix("postgresql://"): "starts with postgresql://",
    URL.removeprefix("postgresql:"): "starts with postgresql://",
    URL.replace("@", ""): "USER:PASSWORD@HOST",
    URL.replace("@", "%40"): "USER:PASSWORD@HOST",
    "postgresql://camer:tulip99/db": "USER:PASSWORD@HOST",
    "postgresql://127.0.0.1:1?password=a@tulip99": "USER:PASSWORD@HOST",
    "Server=127.0.0.1;Pwd=tulip99": "starts with postgresql://",
}


@pytest.mark.parametrize(("store", "cause"), MISTYPED.items())
def test_a_mistyped_url_is_refused_with_its_cause_and_no_password(camer, home, store, cause):
    assert cause in url_fault(store)  # first, so that no part of it can be looked up as a host
    refusals = [camer("memory", "list", "--store", store, code=1), camer("config", "set", "store", store, code=2)]
    assert all(cause in each.err for each in refusals)
    shown = camer("config", "--json", "--store", store)
    assert "tulip99" not in "".join(each.out + each.err for each in (*refusals, shown))
    assert not [*Path().iterdir(), *home.rglob("*")]


@given(
    st.sampled_from([*list(MISTYPED)[:12], URL, "postgresql://h/db?password=tulip99&sslmode=require"]),
    st.lists(st.sampled_from([*"@/:?#&= '\"%\n1", "://", "password="]), max_size=4).map("".join),
    st.lists(st.sampled_from([*"@/:?#&= '\"%\n1", "://", "password="]), max_size=4).map("".join),
)
def test_no_part_of_a_password_is_shown_whatever_it_holds(form, first, second):
    store = form.replace("tulip99", f"QQ{first}QQ{second}QQ")
    assert is_url(store)
    assert "QQ" not in without_password(store) + (url_fault(store) or "")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql:///db",
        "postgres://ana@db.example.org:5432/db?sslmode=require",
        "postgresql://[::1]:5432,other:5433/db",
        "postgresql://%2Frun%2Fpostgresql/db",
        "postgresql:///db?host=/run/postgresql",
    ],
)
def test_a_url_without_a_password_is_taken_and_shown_as_it_is(url):
    assert (is_url(url), url_fault(url), without_password(url)) == (True, None, url)


@pytest.mark.parametrize(
    "path", ["postgres/memory.db", "postgresql.db", "ana@corp/a.db", r"C:\Users\ana@corp\a.db", "/mnt/sftp:ana@h/a.db"]
)
def test_a_path_stays_a_path(path):
    assert not is_url(path)


def test_a_dot_marks_a_path_that_looks_like_a_url(camer):
    camer("memory", "list", "--store", "./12:30@home.db")
    assert Path("12:30@home.db").exists()


@pytest.mark.parametrize("command", ["backup", "restore", "memory export", "memory import", "config --config"])
def test_a_url_in_place_of_a_file_is_refused_without_its_password(camer, command):
    said = camer(*command.split(), URL, code=2).err
    assert "--store" in said and "tulip99" not in said
    assert not list(Path().iterdir())


def test_a_store_of_the_wrong_type_shows_no_password(camer, configure):
    configure(store=["postgresql://camer:a/tulip99@127.0.0.1:1/db"])
    assert "tulip99" not in camer("config", code=2).err


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_config_becomes_private_when_it_gains_a_password(camer, home):
    camer("config", "set", "store", "postgresql://camer@127.0.0.1:1/db")
    (config := home / "config.yaml").chmod(0o644)
    camer("config", "set", "user", "ana")
    assert mode(config) == 0o644
    camer("config", "set", "store", URL)
    assert mode(config) == 0o600
    config.unlink()
    camer("config", "set", "store", URL)
    assert mode(config) == 0o600


@pytest.mark.parametrize("secret", [{"store": URL}, {"serve_tokens": {"a-long-enough-token-1": "ana"}}])
def test_an_open_config_with_a_secret_is_reported_and_closed_by_the_next_change(camer, home, configure, secret):
    configure(**secret)
    (config := home / "config.yaml").chmod(0o644)
    assert "chmod 600" in camer("doctor", "--json", "--store", "elsewhere://", code=1).json["checks"][0]["detail"]
    camer("config", "set", "user", "ana")
    assert mode(config) == 0o600

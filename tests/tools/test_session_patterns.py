import asyncio
import shlex
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from camer.tools.approval import Approvals, Proposal
from camer.tools.folder import Folder


@pytest.fixture(autouse=True)
def files(home):
    for name in (".env", "a.txt", "src/a.py", "src/b.py", "keys/site.pem", "docs/a.md", "../outside/a.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("text")
    Path("away").symlink_to("../outside")
    Path("docs/settings").symlink_to("../.env")


def after_allowing(line, written=()):
    """Returns the approvals once the user has allowed the line for the session, and what they were offered."""
    offered = []

    async def approve(proposal):
        offered.extend(proposal.patterns)
        return "session"

    approvals = Approvals([f"shell:{each}" for each in written], approve)
    asyncio.run(approvals.require(Proposal("shell", line)))
    return approvals, offered


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("git status -s", ["git status -s *"]),
        ("gh pr list --all", ["gh pr list --all *"]),
        ("npm run build", ["npm run build *"]),
        ("python3 -m pytest -q src/a.py", ["python3 -m pytest -q *"]),
        ("go test -exec ./wrapper ./src", ["go test -exec ./wrapper *"]),
        ("ls src | head -3 && ls && git log", ["ls *", "git log *"]),
        *((line, []) for line in ("git", "git -C a status", "./deploy --dry-run", "ls > a", "rm build", "npm run")),
        *((line, []) for line in ("sudo ls", "/usr/bin/env ls", "ls | xargs wc", "sh -c ls", "cat a | sh", "ls *")),
        *((line, []) for line in ("python3.12 tool", "uv run pytest", "find src", "timeout 5 ls", "A=b ls")),
        *((line, []) for line in ("cat .env", "ls /", "cat $(ls)", "ps aux")),
    ],
)
def test_a_pattern_is_offered_only_where_it_means_something(line, offered):
    approvals, found = after_allowing(line, ["head *"])
    assert found == offered
    assert approvals.covers(Proposal("shell", line))


@pytest.mark.parametrize(
    ("seen", "covered", "asked"),
    [
        ("git clean -n", ["git clean -n src"], ["git clean -fdx", "git clean -n -x", "git clean"]),
        ("git clean -n -f", ["git clean -n -f src"], ["git clean -f"]),
        (
            "git push origin main",
            ["git push origin topic"],
            [f"git push origin {each}" for each in ("--force", "main '-f'", "+main", ":main", "$(echo -f)")],
        ),
        ("go test -v ./...", ["go test -v ./src", "go test ./src"], ["go test -exec x ./...", "go test -v ../outside"]),
        ("go test -exec ./a ./src", ["go test -exec ./a ./docs"], ["go test -exec ./b ./src"]),
        ("gh api -X GET a", ["gh api -X GET b"], ["gh api -X DELETE a"]),
        ("git commit -am 'Fix it'", ["git commit -am 'Fix: more'"], ["git commit -am x --amend"]),
        ("git stash", ["git stash"], ["git stash drop"]),
        ("make test", ["make test"], ["make test CC=x", "make test deploy"]),
        ("pytest -xq src/a.py", ["pytest -xq src/b.py::test_a", "pytest"], ["pytest @more", "pytest -p x"]),
        ("head -n 5 a.txt", ["head -n 9 src/a.py", "head a.txt"], ["head -c 5 a.txt"]),
        ("git show HEAD", ["git show HEAD~2:a.txt"], ["git show HEAD:.env", "git show --output=a.txt"]),
        ("touch b.txt", ["touch src/c.py"], ["touch .git/hooks/pre-commit"]),
        (
            "cat a.txt",
            ["cat src/a.py a.txt", "cat src/*.py", f"cat {'x' * 5000}"],
            [f"cat {each}" for each in (".env", "src/../.env", ".e*", "keys/*", "docs/s*", "away/a.txt", "/etc/hosts")],
        ),
        ("cat a.txt", [], ["cat ~/a.txt", "cat ~-/a.txt", "cat ../outside/a.txt", "cat .?/outside/a.txt"]),
        ("grep -rn x src", ["grep -rn y src", "grep y a.txt"], ["grep -rn y .", "grep -rn src", "grep -rn y keys"]),
        ("grep -r -A 3 x src", ["grep -r -A 5 y src"], ["grep -r -A 3 src"]),
        ("diff a.txt src/a.py", ["diff src/a.py src/b.py"], ["diff keys src"]),
        (
            "cd src && cat a.py",
            ["cd docs && cat a.md"],
            ["cd docs && cat settings", "cd && cat a.txt", "cd away && cat a.txt", "cd - && cat a.txt"],
        ),
    ],
)
def test_a_session_grant_covers_other_operands_but_no_other_option_or_guarded_path(seen, covered, asked):
    approvals, _ = after_allowing(seen)
    assert [line for line in covered + asked if approvals.covers(Proposal("shell", line))] == covered


def test_a_pattern_that_the_user_wrote_covers_every_option_and_path_of_its_own_command_alone():
    approvals, _ = after_allowing("cat a.txt", ["git clean *", "cd *", "head *"])
    assert approvals.covers(Proposal("shell", "git clean -fdx; head .env; cat src/a.py"))
    assert not approvals.covers(Proposal("shell", "cd ../outside && cat a.txt"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.lists(st.sampled_from([*"./-~", "..", "env", "src/", "away", "-n"]), min_size=1).map("".join)))
def test_no_covered_word_is_an_unseen_option_or_a_path_that_read_file_asks_about(words):
    approvals, _ = after_allowing("cat -n a.txt")
    if approvals.covers(Proposal("shell", shlex.join(["cat", *words]))):
        assert {word for word in words if word.startswith("-")} <= {"-n"}
        assert not any(Folder(Path.cwd()).caution(f"./{word}" if word[0] == "~" else word) for word in words)

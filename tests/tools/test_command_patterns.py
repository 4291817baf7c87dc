import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings, strategies as st

from camer.tools.approval import Approvals, Proposal, split_grants
from camer.tools.command_patterns import Word, simple_commands

PATTERNS = ("git status *", "head *", "printf *", "cat docs/*.md", "wc *.txt", "pwd", "grep '*' a", "ls ~/notes/*.md")


def allowed(line):
    return Approvals(f"shell:{each}" for each in PATTERNS).covers(Proposal("shell", line))


@pytest.mark.parametrize(
    "line",
    [
        *("git status", " git  'status' -s\n", "git status \\\n  -s", "git status src/*.py ~/a", "head 'a; $(b)' é"),
        *("git status 2>&1 | head -5", "pwd && pwd || pwd; pwd\npwd &", "pwd >/dev/null 2> /dev/null", "wc a.txt"),
        "ls ~/notes/a.md",
        *("head $(pwd)", 'head "$(git status | head)"', "cat docs/a.md", "cat docs/*.md", "grep '*' a"),
    ],
)
def test_a_line_runs_if_every_part_fits_a_pattern(line):
    assert allowed(line)


@pytest.mark.parametrize(
    "line",
    [
        *("", "git", "git push", "git statusx", "'git status'", "./git status", "git -c a=b status", "pwd -P"),
        *(f"git status{joint}touch a" for joint in (";", " && ", "||", "|", "|&", "&", "\n", "\r", "\n\\\n", " #\n")),
        *("head $(touch a)", 'head "$(touch a)"', "head `touch a`", "head <(touch a)", "head $(pwd; touch a)"),
        *("head `pwd` `pwd`", "head ${a:-$(touch a)}", "head $((a))", "head $(<a)", "$(pwd)", "git $(pwd)"),
        *("pwd >a", "pwd >>a", "pwd &>a", "pwd >&a", ">a pwd", "head <a", "pwd >/dev/null -P", "pwd >/dev/nulls"),
        *("head <<E\n$(touch a)\nE", "head <<<a", "PAGER=a git status", "PATH=.; pwd", "export A=b; pwd"),
        *("head $A", 'head "$A"', "head *", "head ?", "head -*", "head ''*", "head {-a,b}", "head $'\\x2da'", "hea? a"),
        *("cat docs/../a.md", "cat docs/a.md b.md", "cat docs/.*/a.md", "wc --from=a.txt", "wc /a.txt", "grep b a"),
        *(
            "env pwd",
            "time pwd",
            "(pwd)",
            "pwd() { head; }",
            "if pwd; then pwd; fi",
            "head 'a",
            "head \0",
            "head \ud800",
        ),
        *("wc ~/a.txt", "wc a=../b.txt", "ls ~/notes/../a.md"),
        *("printf -v 'a[$(touch a)]' b", "head " + "$(head " * 900 + ")" * 900),
    ],
    ids=lambda line: ascii(line[:40]),
)
def test_all_else_asks(line):
    assert not allowed(line)


@pytest.mark.parametrize(
    "grants",
    [
        ["shell", "write_file"],
        ["shell:anywhere", "a__*", "fetch_url:example.org"],
        ["write_file", "shell:ps -o pid,shell"],
        ["shell:cut -d, *", "shell:pwd", "shell:ls *", "write_file"],
    ],
)
def test_commas_divide_grants_but_not_a_command(grants):
    assert split_grants(",".join(grants)) == split_grants(", ".join(grants)) == grants


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(" \n'\"\\$`")), max_size=4))
def test_quoted_text_is_never_taken_for_syntax(arguments):
    assert simple_commands(shlex.join(["a", *arguments])) in (None, [tuple(map(Word, ["a", *arguments]))])


WORDS = ["a", "b", "-c", "2", "é", "'a b'", '"a;b"', '"\\""', "\\;", "''", "$(b)", '"$(b a)"', "2>&1", ">/dev/null"]
JOINTS = [" ", " ", " ", " ", ";", " && ", " | ", "\n", " & ", " \\\n"]
NOISE = [*"'\"\\$`#=~!{}()<>&|;\n\t ", "\\\n", "$(", "a=", ">b", "time ", "", "", ""]
# No program can be found, so bash only reports what it would have run.
REPORTER = """PATH=/nonexistent
command_not_found_handle() { local IFS=$'\\1'; printf %s "$*" >"$LOG/$BASHPID"; printf OUTPUT; }
"""


@st.composite
def lines(draw):
    parts = draw(st.lists(st.tuples(st.sampled_from(JOINTS), st.sampled_from(WORDS)), max_size=5))
    line = "a" + "".join(joint + word for joint, word in parts)
    for noise in draw(st.lists(st.sampled_from(NOISE), max_size=2)):
        at = draw(st.integers(0, len(line)))
        line = line[:at] + noise + line[at:]
    return line


@pytest.mark.heavy
def test_bash_runs_no_command_that_the_parser_did_not_see(tmp_path):
    bash = shutil.which("bash")
    if not bash or subprocess.run([bash, "-c", "((BASH_VERSINFO >= 4))"]).returncode:
        pytest.skip("needs bash 4")

    @settings(max_examples=1_500)
    @given(lines())
    @example("a\n\\\nb")
    @example("a b\\\nb")
    @example("a >/dev/null b")
    def check(line):
        if (commands := simple_commands(line)) is None or any(w.kind == "glob" for each in commands for w in each):
            return
        log = Path(tempfile.mkdtemp(dir=tmp_path))
        subprocess.run([bash, "-c", REPORTER + line], env={"LOG": log}, capture_output=True, stdin=subprocess.DEVNULL)
        seen = [["OUTPUT" if word.kind == "output" else word.text for word in each] for each in commands]
        ran = [each.read_text().split("\1") for each in log.iterdir()]
        for each in ran:
            assert ["OUTPUT" if word.startswith("OUTPUT") else word for word in each] in seen
        assert list((tmp_path / "work").iterdir()) == []

    check()

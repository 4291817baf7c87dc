from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from camer.memory.store import Store
from camer.memory.understand.needle import pieces, without, words_of

MONDAY, FRIDAY = "The bins go out on Monday.", "The bins go out on Friday."


def write(files):
    for name, text in files.items():
        (path := Path("notes", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def sync(camer, *flags, **files):
    write({f"{name}.md": text for name, text in files.items()})
    return camer("memory", "import", "notes", "--json", *flags).json


def current(camer):
    found = camer("memory", "list", "--json").json
    return sorted((Path(each["source"]).name, each["text"]) for each in found if not each["superseded_by"])


@pytest.mark.contract
def test_an_edit_supersedes_the_old_text_of_that_note_also_when_it_is_edited_back(camer):
    sync(camer, home=MONDAY, office=MONDAY)
    for text in (FRIDAY, MONDAY, MONDAY.upper(), FRIDAY):
        assert sync(camer, home=text)["superseded"] == 1
        assert current(camer) == [("home.md", text), ("office.md", MONDAY)]
    again = sync(camer)
    assert (again["messages"], again["superseded"]) == (0, 0)


def test_a_sync_undoes_no_edit_of_the_users(camer):
    sync(camer, home=MONDAY)
    camer("memory", "edit", 1, FRIDAY)
    sync(camer)
    assert [each["superseded_by"] for each in camer("memory", "list", "--json").json] == [2, None]


@pytest.mark.contract
def test_a_deleted_note_is_reported_and_forgotten_only_when_asked(camer):
    write({"../notes-old/other.md": "The shed is green."})
    camer("memory", "import", "notes-old")
    Path("notes-old/other.md").unlink()
    sync(camer, home=MONDAY, blank="The gate sticks.", office=FRIDAY)
    sync(camer, home=FRIDAY)
    Path("notes/home.md").unlink()
    assert [Path(each).name for each in sync(camer, blank="")["deleted"]] == ["blank.md", "home.md"]
    assert "--forget-deleted" in camer("memory", "import", "notes").out
    assert len(current(camer)) == 4
    sync(camer, "--forget-deleted", "--yes")
    assert sync(camer)["deleted"] == []
    assert current(camer) == [("office.md", FRIDAY), ("other.md", "The shed is green.")]
    assert "Monday" not in camer("memory", "export", "--full").out
    assert "other.md" in camer("memory", "import", "notes-old").out
    Path("empty").mkdir()
    assert "no Markdown" in camer("memory", "import", "empty", code=2).err


@pytest.mark.contract
def test_a_renamed_note_is_neither_new_nor_deleted(camer):
    sync(camer, home=MONDAY)
    Path("notes/home.md").rename("notes/house.md")
    report = sync(camer, "--forget-deleted")
    assert (report["messages"], report["deleted"], current(camer)) == (0, [], [("house.md", MONDAY)])
    assert sync(camer, house=FRIDAY)["superseded"] == 1


def test_gitignore_is_honoured_above_in_and_below_the_folder(camer):
    names = ["a.md", "b.txt", "draft.md", "build/c.md", "sub/d.txt", "sub/e.md", "sub/deep/e.md"]
    write({name: f"The note called {name}." for name in names})
    write({"../.git/HEAD": "", "../.gitignore": "draft.md", "sub/.gitignore": "!d.txt\n/e.md"})
    write({".gitignore": "\ufeff*.txt\r\n!\r\nbuild/\r\n!build/c.md\r\n"})
    sync(camer)
    assert [text.split()[-1] for _, text in current(camer)] == ["a.md.", "sub/d.txt.", "sub/deep/e.md."]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_note_saved_another_way_is_the_same_note(camer, encoding):
    text = "Zoë’s café opens at nine.\nA crème brûlée costs €4."
    sync(camer, cafe=text.replace("\n", "\r\n").encode(encoding))
    assert current(camer) == [("cafe.md", text)]
    assert sync(camer, cafe=text)["messages"] == 0


SAFE = "The safe opens with 884213 and a turn to the left."


@pytest.mark.contract
def test_a_forgotten_sentence_stays_out_however_its_note_changes_and_its_neighbours_do_not(camer):
    sync(camer, home=f"{MONDAY} {SAFE}\nThe gate sticks.")
    camer("memory", "forget", "--containing", "884213", "-y")
    assert sync(camer)["messages"] == 0
    wrapped = SAFE.replace("and a ", "and a\n")
    for text, left in (
        (f"{MONDAY} {SAFE}\nThe gate sticks.\nBuy oil.", f"{MONDAY}\nThe gate sticks.\nBuy oil."),
        (f"# Home\n1. **{SAFE.upper()}**\n2. {FRIDAY}", f"# Home\n2. {FRIDAY}"),
        (f"{FRIDAY} {wrapped} Buy oil.", f"{FRIDAY}\nBuy oil."),
    ):
        assert sync(camer, home=text)["skipped"]["forgotten earlier"] == 1
        assert (current(camer), sync(camer)["messages"]) == ([("home.md", left)], 0)
    Path("notes/home.md").rename("notes/house.md")
    assert (sync(camer)["deleted"], current(camer)) == ([], [("house.md", left)])
    assert "884213" not in camer("memory", "export", "--full").out
    sync(camer, "--include-forgotten")
    assert "884213" in current(camer)[0][1]


def test_a_passage_forgotten_by_id_stays_out_and_other_notes_keep_what_they_share_with_it(camer):
    sync(camer, home=f"# Chores\n{SAFE}\n{MONDAY}", office=MONDAY.lower())
    camer("memory", "forget", 1, "-y")
    sync(camer, home=f"# Chores\n{SAFE}\nBuy oil.\n{MONDAY}", office=f"{MONDAY}\nBuy tea.", shed="# Chores\nSweep.")
    assert current(camer) == [
        ("home.md", "Buy oil."),
        ("office.md", f"{MONDAY}\nBuy tea."),
        ("shed.md", "# Chores\nSweep."),
    ]


def test_forgetting_an_earlier_version_takes_nothing_from_the_current_one(camer):
    sync(camer, home=f"{MONDAY}\n{SAFE}")
    sync(camer, home=f"{MONDAY}\nBuy oil.")
    camer("memory", "forget", 1, "-y")
    sync(camer, home=f"{MONDAY}\nBuy tea.")
    assert current(camer) == [("home.md", f"{MONDAY}\nBuy tea.")]


def test_a_passage_of_which_only_the_whole_hash_is_known_stays_out_when_a_line_is_added(camer, store):
    sync(camer, home=f"{MONDAY}\n{SAFE}")
    with Store.open(store) as raw:
        raw.erasure.erase(raw.copies.of_memories([1]))
    sync(camer, home=f"{MONDAY}\n{SAFE}\nBuy oil.")
    assert current(camer) == [("home.md", "Buy oil.")]


@pytest.mark.contract
def test_an_empty_folder_is_forgotten_only_with_consent_and_its_notes_can_come_back(camer):
    sync(camer, home=f"{MONDAY} {SAFE}", office=FRIDAY, short="Thanks!")
    camer("memory", "forget", "--containing", "884213", "-y")
    sync(camer, home=f"{MONDAY} {SAFE} Buy oil.")
    before = current(camer)
    camer("memory", "export", "old.jsonl")
    Path("notes").rename("unmounted")
    Path("notes").mkdir()
    refusal = camer("memory", "import", "notes", "--forget-deleted", code=2).err
    assert FRIDAY in refusal and "--yes" in refusal and current(camer) == before
    sync(camer, "--forget-deleted", "--yes")
    camer("memory", "import", "old.jsonl")
    assert FRIDAY not in dict(current(camer)).values()
    Path("notes").rmdir()
    Path("unmounted").rename("notes")
    sync(camer)
    assert current(camer) == before
    camer("memory", "forget", "--containing", "Friday", "-y")
    sync(camer)
    assert "office.md" not in dict(current(camer))


_SENTENCES = st.lists(st.sampled_from(["oil", "gate", "Zoë", "7", "保险箱"]), min_size=1, max_size=6).map(" ".join)
_JOINS = st.sampled_from([". ", ".\n", "!\n\n", ".\n- ", ".\n\n## ", "。", "?\n12. "])


@given(st.lists(st.tuples(_SENTENCES, _JOINS), min_size=1, max_size=6), st.data())
def test_a_sentence_is_cut_out_whole_and_alone_in_any_layout(parts, data):
    said = [f"s{number} {words}" for number, (words, _) in enumerate(parts)]
    text = "".join(each + join for each, (_, join) in zip(said, parts, strict=True))
    gone = data.draw(st.sampled_from(said))
    left = without(text, [each for each in pieces(text) if each.words == words_of(gone)])
    assert [each for each in said if each in left] == [each for each in said if each != gone]
    assert gone.split()[0] not in left and "\0" not in left


@given(st.text("ab1 .\n-#*。,"))
def test_cutting_every_piece_of_any_text_leaves_no_letter(text):
    assert not {"a", "b"} & set(without(text, pieces(text)))

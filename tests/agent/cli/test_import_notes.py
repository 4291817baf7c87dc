from pathlib import Path

import pytest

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
    sync(camer, "--forget-deleted")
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

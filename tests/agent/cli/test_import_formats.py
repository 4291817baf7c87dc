import io
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest


def said(camer):
    return [(each["speaker"], each["text"]) for each in camer("memory", "list", "--json").json]


def saved(name, value):
    Path(name).write_text(json.dumps(value))
    return name


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return content.getvalue()


def claude(key, parent, sender, text, **more):
    return {"uuid": key, "parent_message_uuid": parent, "sender": sender, "text": text, **more}


@pytest.mark.parametrize(("leaf", "kept"), [(None, "Ghent"), ("b", "Bruges")])
def test_claude_keeps_the_current_branch_and_its_attachments(camer, leaf, kept):
    def branch(first, second, town):
        ticket = {"file_name": "ticket.txt", "extracted_content": f"From now on, always board in {town}."}
        return [
            claude(first, "root", "human", f"I am moving to {town}.", attachments=[ticket]),
            claude(second, first, "assistant", f"{town} has canals."),
        ]

    messages = branch("a", "b", "Bruges") + branch("c", "d", "Ghent")
    chat = {"name": "Move", "created_at": "2026-01-05", "current_leaf_message_uuid": leaf, "chat_messages": messages}
    report = camer("memory", "import", saved("conversations.json", [chat]), "--json").json
    assert (report["skipped"], report["rules"]) == ({"abandoned branch": 2}, [])
    assert said(camer) == [
        ("document", f"From now on, always board in {kept}."),
        ("user", f"I am moving to {kept}."),
        ("assistant", f"{kept} has canals."),
    ]
    assert camer("memory", "import", "conversations.json", "--json").json["messages"] == 0


def test_claudes_memories_and_projects_are_documents_and_a_later_export_supersedes_them(camer):
    project = {
        "uuid": "p1",
        "name": "Boat",
        "prompt_template": "Always give lengths in metres.",
        "docs": [{"filename": "hull.md", "content": "The hull is larch."}],
    }
    memory = {"conversations_memory": "Works as a joiner.", "project_memories": {"p-1": "Builds a dinghy."}}
    files = {"memory_files": [{"path": "/pets.md", "content": "Has a whippet."}]}
    Path("a.zip").write_bytes(zipped({"memories.json": [memory | files], "projects/p1.json": project}))
    camer("memory", "import", "a.zip")
    documents = ["Works as a joiner.", "Builds a dinghy.", "Has a whippet.", "The hull is larch."]
    assert set(said(camer)) == {("user", project["prompt_template"]), *(("document", each) for each in documents)}
    assert '"project": "Boat"' in camer("memory", "export").out
    Path("b.zip").write_bytes(
        zipped({"memories/u.json": memory | {"conversations_memory": "Is retired."}, "projects.json": [project]})
    )
    report = camer("memory", "import", "b.zip", "--json").json
    assert (report["messages"], report["superseded"]) == (1, 1)


def test_a_broken_first_record_does_not_hide_the_format(camer):
    Path("projects.json").write_text(r'[{"name": "\q"}, {"name": "Boat", "docs": [{"content": "The hull is larch."}]}]')
    assert "line 1: not JSON" in camer("memory", "import", "projects.json", code=1).err
    assert said(camer) == [("document", "The hull is larch.")]


def test_claudes_manifest_says_what_to_download(camer):
    files = [{"filename": name, "export_url": "once"} for name in ("conversations-001.zip", "light_metadata-000.zip")]
    error = camer("memory", "import", saved("manifest-1.json", {"data_files": files}), code=1).err
    assert "conversations-001.zip" in error
    assert "light_metadata" not in error


def chatgpt(at, reply):
    context = {
        "content_type": "user_editable_context",
        "user_profile": "The user provided the following information.\nUser profile:\n```I am a potter.```",
        "user_instructions": "Always answer in Welsh.",
    }
    hidden = {"is_visually_hidden_from_conversation": True}
    messages = [
        {"author": {"role": "user"}, "content": context, "metadata": hidden},
        {"author": {"role": "assistant"}, "recipient": "bio", "content": {"parts": ["Owns a kiln."]}},
        {"author": {"role": "assistant"}, "content": {"content_type": "text", "parts": [reply]}},
    ]
    mapping = {str(n): {"parent": str(n - 1) if n else None, "message": each} for n, each in enumerate(messages)}
    return {"title": f"Clay {at}", "create_time": at, "current_node": "2", "mapping": mapping}


def test_chatgpt_in_a_nested_zip_loses_its_markers_and_keeps_custom_instructions_once(camer):
    marked = '\ue203Try \ue200entity\ue202["city","Delft",0]\ue201 clay.\ue204\ue200cite\ue202turn0search1\ue201'
    parts = {
        "conversations-000.json": [chatgpt(1773000000, marked)],
        "conversations-001.json": [chatgpt(1774000000, "Fire it slowly.【4:0†source】")],
    }
    Path("portal.zip").write_bytes(zipped({"Activity/Conversations_x-chatgpt-0001.zip": zipped(parts)}))
    report = camer("memory", "import", "portal.zip", "--json").json
    assert (report["messages"], report["rules"]) == (5, ["Always answer in Welsh."])
    assert said(camer) == [
        ("user", "I am a potter."),
        ("user", "Always answer in Welsh."),
        ("document", "Owns a kiln."),
        ("assistant", "Try Delft clay."),
        ("assistant", "Fire it slowly."),
    ]


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"a.zip": zipped({"b.zip": zipped({"conversations.json": []})})}, "one level deep"),
        ({"conversations.zip": b"PK\x03\x04cut"}, "conversations.zip is a truncated"),
        ({f"{number}.zip": b"" for number in range(101)}, "over 100 zips"),
        ({"Takeout/My Activity/Gemini Apps/MyActivity.html": b"<html>"}, "choose JSON"),
    ],
    ids=["deep", "cut", "many", "html"],
)
def test_a_zip_that_cannot_be_read_says_why(camer, files, named):
    Path("export.zip").write_bytes(zipped(files))
    assert named in camer("memory", "import", "export.zip", code=2).err


@pytest.mark.parametrize("wrapped", [True, False])
def test_open_webui_keeps_the_current_branch_without_reasoning(camer, wrapped):
    output = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Thinking of moss."}]},
        {"type": "message", "content": [{"type": "output_text", "text": "Mist them daily."}]},
    ]
    thought = '<details type="reasoning" done="true">\nHmm.\n</details>\nFerns like shade.'
    messages = {
        "a": {"parentId": None, "role": "user", "content": "I grow ferns.", "timestamp": 1741953600},
        "b": {"parentId": "a", "role": "assistant", "content": thought},
        "c": {"parentId": "b", "role": "assistant", "content": "", "output": output},
        "d": {"parentId": "a", "role": "assistant", "content": "An abandoned reply."},
    }
    chat = {"title": "Ferns", "history": {"currentId": "c", "messages": messages}, "messages": [messages["d"]]}
    camer("memory", "import", saved("chats.json", [{"chat": chat} if wrapped else chat]))
    assert [text for _, text in said(camer)] == ["I grow ferns.", "Ferns like shade.", "Mist them daily."]
    assert [each["name"] for each in camer("sessions", "--json").json] == ["Ferns"]


@pytest.mark.parametrize("prefix", ["Prompted ", "Prompted\xa0", "Eingegebener Prompt: "])
def test_gemini_activity_is_put_in_order_and_grouped_by_time(camer, prefix):
    def activity(title, time, html=None):
        reply = {"safeHtmlItem": [{"html": html}]} if html else {}
        return {"header": "Gemini Apps", "title": title, "time": f"2025-03-14T{time}:00.000Z", **reply}

    records = [
        activity(f"{prefix}I own a canoe.", "15:00", "<p>Oil it &amp; dry it.</p>"),
        activity("Used an Assistant feature", "09:20"),
        activity(f"{prefix}My oven is slow.", "09:10"),
        activity(f"{prefix}I bake rye.", "09:00", "<p>Rye needs <b>time</b>.</p>"),
    ]
    Path("takeout.zip").write_bytes(zipped({"Takeout/Meine Aktivitäten/Gemini-Apps/MeineAktivitäten.json": records}))
    camer("memory", "import", "takeout.zip")
    assert said(camer) == [
        ("user", "I bake rye."),
        ("assistant", "Rye needs **time**."),
        ("user", "My oven is slow."),
        ("user", "I own a canoe."),
        ("assistant", "Oil it & dry it."),
    ]
    assert [each["exchanges"] for each in camer("sessions", "--json").json] == [1, 2]


def test_llms_log_is_read_in_both_generations_and_left_as_it_was(camer):
    with closing(sqlite3.connect("logs #1.db")) as db:
        db.executescript("""
            CREATE TABLE conversations (id, name);
            CREATE TABLE responses (id, conversation_id, prompt, response, datetime_utc);
            CREATE TABLE threads (id, name);
            CREATE TABLE turns (id, thread_id, datetime_utc);
            CREATE TABLE turn_search (turn_id, prompt, response);
            INSERT INTO conversations VALUES ('c', 'Owls');
            INSERT INTO threads VALUES ('c', 'Owls');
            INSERT INTO responses VALUES ('1', 'c', 'I ring owls.', 'Wear gloves.', '2025-03-14T12:00:00'),
                ('2', 'c', 'I saw a barn owl.', NULL, '2025-03-14T12:01:00'), ('4', 'c', 'When?', NULL, 'soon');
            INSERT INTO turns VALUES ('2', 'c', '2025-03-14T12:01:00'), ('3', 'c', '2025-03-14T12:02:00+00:00');
            INSERT INTO turn_search VALUES ('2', 'I saw a barn owl.', NULL), ('3', 'I built a nest box.', '');
        """)
    before = Path("logs #1.db").read_bytes()
    report = camer("memory", "import", "logs #1.db", "--json", code=1).json
    assert (report["messages"], report["faults"]) == (4, ["logs #1.db, call 4: 'soon' is not a date."])
    assert [text for _, text in said(camer)] == [
        "I ring owls.",
        "Wear gloves.",
        "I saw a barn owl.",
        "I built a nest box.",
    ]
    assert '"at": "2025-03-14T12:00:00Z"' in camer("memory", "export", "--full").out
    assert Path("logs #1.db").read_bytes() == before
    with closing(sqlite3.connect("other.db")) as db:
        db.execute("CREATE TABLE turns (id)")
    assert "none of llm's tables" in camer("memory", "import", "other.db", code=2).err

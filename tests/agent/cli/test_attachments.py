"""Images and PDFs, from a file or a tool to the provider and the store."""

import base64
import io
import json
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from claude import blocks
from media_files import pdf, picture
from PIL import Image
from provider import Fail, Say, call

from camer.agent.cli.inputs import attachments
from camer.agent.cycle.chat import Request
from camer.agent.session import Session
from camer.agent.settings.loading import settings_from
from camer.memory.base.media import read_image

SERVER = {"command": sys.executable, "args": [str(Path(__file__).parents[2] / "support/mcp_media_server.py")]}
BLIND, OWN = ("-m", "openai/gpt-3.5-turbo"), ("-m", "my-own-model")
RENT = "The rent for the Lindenweg flat is 940 euros."


def sent(provider):
    return [base64.b64decode(each) for each in re.findall(r';base64,([^"]+)', json.dumps(provider.requests[-1]))]


async def finished(events):
    return [event async for event in events]


def stored(store):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("SELECT count(*) FROM media").fetchone()[0]


@pytest.mark.contract
def test_follow_ups_and_retries_see_the_picture_after_its_file_is_gone(camer, provider):
    photo = picture("photo.png")
    camer("ask", "What is this?", "-f", "photo.png", "--session", "s")
    assert sent(provider) == [photo]
    Path("photo.png").unlink()
    camer("chat", "--session", "s", stdin="/retry\n")
    assert (len(provider.requests), sent(provider)) == (2, [photo])
    camer("ask", "-c", "And its colour?")
    assert sent(provider) == [photo]
    camer("ask", "What was in the photo?")
    assert sent(provider) == []


def test_a_picture_can_be_piped_in_but_is_no_message(camer, provider):
    camer("ask", "What is this?", "--without-command", stdin=picture())
    assert sent(provider) == [picture()]
    assert "-f -" in camer("ask", "-", stdin=picture(), code=2).err


def test_claude_gets_pictures_and_pdfs_in_its_own_form(camer, claude):
    files = [picture("photo.png"), pdf("lease.pdf", RENT)]
    claude.script(call("read_file", path="photo.png"))
    camer("ask", "Compare.", "-f", "photo.png", "-f", "lease.pdf")
    camer("ask", "-c", "Go on.")
    found = [block for _, block in blocks(claude.requests[-1]) if "source" in block]
    assert [block["type"] for block in found] == ["image", "document", "image"]
    assert [base64.b64decode(block["source"]["data"]) for block in found] == [*files, files[0]]
    assert (claude.rejections, claude.thoughts_read[1]) == ([], 1)


def test_a_picture_counts_by_its_pixels(camer, provider):
    picture("photo.png", (900, 500))
    first = camer("ask", "What is this?", "-f", "photo.png", "--json").json["usage"]
    second = camer("ask", "-c", "And now?", "--json").json["usage"]
    assert 600 < first["message_tokens"] < 750
    assert 600 < second["recent_tokens"] < 750
    assert second["session_context_tokens"] > first["session_context_tokens"]


@pytest.mark.parametrize("form", ["JPEG", "BMP", "GIF", "TIFF", "WEBP"])
def test_a_large_picture_is_sent_in_a_size_and_form_that_providers_take(camer, provider, form):
    picture("big", (4_000, 100), form)
    camer("ask", "Look.", "-f", "big")
    image = Image.open(io.BytesIO(sent(provider)[0]))
    assert (image.size, image.format) == ((2_000, 50), "JPEG" if form == "JPEG" else "PNG")


def test_a_photo_taken_sideways_is_sent_upright(camer, provider):
    (exif := Image.Exif())[0x0112] = 6
    picture("photo.jpg", form="JPEG", exif=exif)
    camer("ask", "Look.", "-f", "photo.jpg")
    assert Image.open(io.BytesIO(sent(provider)[0])).size == (200, 300)


@pytest.mark.parametrize("model", [BLIND, ("-m", "embedded")])
@pytest.mark.heavy
def test_a_model_that_cannot_see_is_not_asked_about_a_picture(camer, provider, model):
    picture("photo.png")
    assert "cannot see images" in camer("ask", "Look.", "-f", "photo.png", *model, code=2).err
    assert provider.requests == []


def test_a_chat_goes_on_with_a_model_that_cannot_see_and_both_are_told(camer, provider):
    picture("photo.png")
    camer("ask", "Look.", "-f", "photo.png")
    assert "cannot see images" in camer("ask", "-c", "And?", *BLIND).err
    assert (sent(provider), "you cannot see: 1" in provider.prompt()) == ([], True)


def test_an_unknown_model_is_tried_and_its_refusal_is_explained(camer, provider):
    photo, refusal = picture("photo.png"), Fail(500, "image input is not supported - you may need the mmproj")
    camer("ask", "Look.", "-f", "photo.png", *OWN)
    assert sent(provider) == [photo]
    provider.script(refusal)
    assert "only text" in camer("ask", "-c", "And?", *OWN).err
    provider.script(refusal)
    assert "did not take the image" in camer("ask", "Look.", "-f", "photo.png", *OWN, code=1).err


def test_a_pdf_goes_whole_or_as_text_and_is_remembered(camer, provider):
    lease = pdf("lease.pdf", RENT)
    camer("ask", "Read this.", "-f", "lease.pdf")
    assert (sent(provider), RENT in provider.prompt()) == ([lease], False)
    for model in (BLIND, OWN):
        assert "PDF's text" in camer("ask", "Read this.", "-f", "lease.pdf", "--no-memory", *model).err
        assert (sent(provider), RENT in provider.prompt()) == ([], True)
    camer("ask", "How much is the rent for the flat?")
    assert RENT in provider.prompt()


@pytest.mark.parametrize("refusal", [Fail(400, "Invalid value: 'file'"), Fail(400, "prompt is too long")])
def test_a_server_that_refuses_a_pdf_gets_its_text(camer, provider, refusal):
    pdf("lease.pdf", RENT)
    provider.script(refusal)
    camer("ask", "Read this.", "-f", "lease.pdf")
    assert (sent(provider), RENT in provider.prompt()) == ([], True)


@pytest.mark.parametrize(("pages", "password"), [(101, None), (1, "")])
def test_a_long_or_restricted_pdf_goes_as_text(camer, provider, pages, password):
    pdf("lease.pdf", *[RENT] * pages, password=password)
    camer("ask", "Read this.", "-f", "lease.pdf", "--no-memory")
    assert (sent(provider), provider.prompt().count(RENT)) == ([], pages)


def test_files_that_cannot_be_read_say_why(camer, provider):
    pdf("locked.pdf", RENT, password="sesame")
    scan = pdf("scan.pdf", "")
    Path("cut.pdf").write_bytes(scan[:200])
    Path("cut.png").write_bytes(picture()[:2_000])
    Path("huge.png").write_bytes(picture() + bytes(50 * 10**6))
    reasons = {"locked.pdf": "password", "scan.pdf": "OCR", "cut.pdf": "damaged PDF", "cut.png": "damaged image"}
    for name, reason in (reasons | {"huge.png": "50 MB"}).items():
        assert reason in camer("ask", "Read this.", "-f", name, *OWN, code=2).err
    assert provider.requests == []
    camer("ask", "Read this.", "-f", "scan.pdf")
    assert sent(provider) == [scan]


def test_too_many_pictures_are_refused_in_one_message_and_the_oldest_left_out_of_a_chat(camer, provider):
    picture("dot.png", (4, 4))
    assert "at most 100" in camer("ask", "Look.", *["-f", "dot.png"] * 101, code=2).err
    camer("ask", "Look.", *["-f", "dot.png"] * 100)
    photo = picture("photo.png")
    camer("ask", "-c", "And this.", "-f", "photo.png")
    assert (len(sent(provider)), sent(provider)[-1], "you cannot see: 1" in provider.prompt()) == (100, photo, True)


def test_a_picture_that_left_the_window_comes_back_with_its_turn(camer, provider, store):
    photo = picture("photo.png")
    camer("ask", "Look.", "-f", "photo.png")
    provider.script(call("read_turn", turn=1))
    camer("ask", "What was in that photo?")
    assert (sent(provider), stored(store)) == ([photo], 1)


@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("words", ["photo.png", "Lindenweg"])
def test_forgetting_leaves_no_byte_of_the_file(camer, provider, store, words, times):
    name, content = ("photo.png", picture("photo.png")) if "." in words else ("lease.pdf", pdf("lease.pdf", RENT))
    for _ in range(times):
        camer("ask", "Look at this.", "-f", name)
    assert stored(store) == times
    camer("memory", "forget", "--containing", words, "-y")
    assert stored(store) == 0
    assert not any(content[100:400] in each.read_bytes() for each in store.parent.glob("memory.db*"))


def test_nothing_is_stored_unasked_nor_a_pdf_with_a_secret(camer, provider, store):
    picture("photo.png")
    keys = pdf("keys.pdf", "The key is ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p")
    with Session(settings_from(None)) as session:
        for request in (Request("Read this.", attachments([], ["keys.pdf"])), Request("Go on.")):
            session.run(finished(session.stream(request)))
            assert sent(provider) == [keys]
    camer("ask", "Look.", "-f", "photo.png", "--no-save")
    assert stored(store) == 0


def test_read_file_gives_a_pdfs_text(camer, provider):
    pdf("lease.pdf", RENT)
    provider.script(call("read_file", path="lease.pdf"))
    camer("ask", "Read the lease.")
    assert provider.tool_results() == [RENT]


def test_an_mcp_tools_pictures_and_links_reach_the_model(camer, provider, configure):
    configure(mcp_servers={"web": SERVER})
    provider.script(Say(calls=[("web__screenshot", {}), ("list_files", {})]))
    camer("ask", "Look at the page.", "--allow", "web__*")
    assert [each["role"] for each in provider.requests[-1]["messages"][-3:]] == ["tool", "tool", "user"]
    assert sent(provider) == [picture()]
    for words in ("The login page.", "file:///logs/login.har", "Its requests", "damaged image"):
        assert words in provider.tool_results()[0]
    provider.script(call("web__screenshot"))
    assert "cannot see images" in camer("ask", "Look at the page.", "--allow", "web__*", *BLIND).err
    assert sent(provider) == []


def test_mcp_tool_names_never_collide_and_others_stay(camer, provider, configure):
    def call_each(request):
        names = [each["function"]["name"] for each in request["tools"] if each["function"]["name"].startswith("web__")]
        assert {"web__" + "b" * 59, "web__get_page", "web__list_pages"} < set(names)
        assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in names)
        return Say(calls=[(name, {}) for name in names])

    configure(mcp_servers={"web": SERVER})
    provider.script(call_each)
    camer("ask", "Run them all.", "--allow", "web__*")
    assert len(set(provider.tool_results())) == 7


def test_pdfs_are_imported_alone_and_among_notes(camer):
    Path("notes").mkdir()
    pdf("notes/lease.PDF", RENT)
    pdf("notes/scan.pdf", "")
    pdf("notes/locked.pdf", RENT, password="sesame")
    assert camer("memory", "import", "notes/lease.PDF", "--json").json["messages"] == 1
    assert "OCR" in camer("memory", "import", "notes/scan.pdf", code=1).err
    pdf("notes/lease.PDF", RENT.replace("940", "990"))
    report = camer("memory", "import", "notes", "--json").json
    assert report["superseded"] == 1
    assert "locked.pdf is a PDF that needs a password" in str(report["skipped"])


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_where_a_photo_was_taken_is_neither_sent_nor_stored(form):
    (exif := Image.Exif()).get_ifd(0x8825)[2] = (48.0, 51.0, 29.0)
    exif[0x010F] = "A camera"
    original = picture(form=form, exif=exif)
    assert Image.open(io.BytesIO(original)).getexif().get_ifd(0x8825)
    assert not Image.open(io.BytesIO(read_image(original)[0].content)).getexif()

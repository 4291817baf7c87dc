import os
import random
import re
import shutil
import threading
import time
import webbrowser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest
from browsing import converse, ui_address
from media_files import picture
from playwright.sync_api import expect, sync_playwright

from camer.agent.ui.app import browser_at
from camer.memory.base.media import Media
from camer.memory.base.usage import Account, Usage

PATIENCE_MS = 60_000
SCREENS = ("", "memories/1", "memories/1/forget", "profile", "try?q=sesame", "sessions", "turns/1", "cost")


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, no other test could start an event loop."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip)("chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, memory, monkeypatch):
    """It arrives as a user does, through the launcher's file."""
    converse(memory, "food", "I am allergic to sesame.", "Then leave out the tahini.")
    memory.add("The staging database listens on port 5433.")
    monkeypatch.setattr(webbrowser, "open", (opened := Queue()).put)
    with ui_address() as address, browser_at(address), browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.goto(opened.get(), wait_until="commit")
        expect(page.get_by_role("heading", name="Memories")).to_be_visible()
        page.wait_for_load_state()
        yield page


@pytest.fixture
def neighbour():
    """Another program on this machine. It notes each request's path and cookies."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers.get("Cookie")))
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_typing_searches_and_reload_and_back_keep_their_place(page):
    rows = page.locator("#results li")
    page.keyboard.type("/sesa")
    page.wait_for_url("**/?q=sesa")
    expect(rows.first).to_contain_text("sesame")
    page.get_by_label("Search memories").fill("")
    page.get_by_label("Speaker").select_option("assistant")
    page.wait_for_url("**/?speaker=assistant")
    page.reload()
    expect(rows).to_contain_text(["tahini"])
    expect(rows).to_have_count(1)
    page.go_back()
    expect(rows.filter(has_text="sesame")).to_have_count(1)


def test_the_keyboard_alone_pins_and_forgets(page, memory):
    def press(words):
        for _ in range(50):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == words:
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {words}")

    press("I am allergic to sesame."), press("Pin")
    assert memory.get(1).pinned
    press("Forget…"), press("Erase for good")
    assert memory.get(1) is None


def test_stored_text_runs_and_loads_nothing(page, memory, neighbour):
    url, requests = neighbour
    text = (
        f"My sesame notes: </textarea><script>window.ran = 1</script> <img src='{url}/a' onerror='window.ran = 1'>"
        f' ![b]({url}/b) [c](javascript:window.ran=1)\n```"><script>\n<script>window.ran = 1</script>\n```'
    )
    converse(memory, "<script>window.ran = 1</script>", text, text)
    record, root = memory.catalog.latest(1)[0], page.url
    memory.editor.add_open_item(text.partition("\n")[0])
    own = (f"memories/{record.id}", f"memories/{record.id}/forget", f"turns/{record.turn}")
    for path in ("", "profile", "try?q=sesame+notes", "sessions", *own):
        page.goto(root + path)
        expect(page.locator("main")).to_contain_text("<script>")
        assert page.locator("main script, main img, main a[href^=javascript]").count() == 0
        assert page.evaluate("window.ran") is None
    assert requests == []


def test_another_port_of_this_host_is_not_sent_the_secret(page, neighbour):
    url, requests = neighbour
    page.goto(url)
    assert requests and not any(cookie for _, cookie in requests)


def test_every_screen_fits_a_phone_and_keeps_to_the_content_policy(page, memory):
    converse(memory, "food", "Look: " + "x" * 300, "| a | b |\n|--:|:-:|\n| 1 | 2 |")
    memory.ledger.record(Account("food"), "m" * 80, "complete", Usage(1, message_tokens=9), None, time.time())
    memory.editor.add_open_item("Read " + "y" * 90, "friday")
    complaints, root = [], page.url
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": 360, "height": 700})
    for path in SCREENS:
        assert page.goto(root + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert complaints == []


PIECES = (
    *("def __init__(self, *args)", "```python\n", "```\n", "~~~", "\n", "\n\n", "\r\n", "\r", "    ", "\t", "\\", "`"),
    *(
        "<b>",
        "&amp;",
        "| a |",
        "[1]: x",
        "# ",
        "- ",
        "مرحبا ",
        "שלום",
        "日本語",
        "\x1b[31m",
        "\ufeff",
        "\x85",
        "x = 'é'",
    ),
)


def test_whatever_was_typed_is_in_the_transcript_unchanged(page, memory):
    choose = random.Random(0)
    typed = ["".join(choose.choices(PIECES, k=choose.randint(1, 14))) for _ in range(150)]
    for text in typed:
        memory.transcript.begin("typed", "chat", text)
    shown, root = [], page.url
    for offset in (0, 50, 100):
        page.goto(f"{root}sessions/read?name=typed&offset={offset}")
        shown += page.locator(".typed").all_text_contents()
    assert shown == typed


def test_on_a_phone_code_scrolls_and_keeps_its_order_and_a_picture_shows(page, memory):
    cat = Media("image/png", picture(size=(30, 20)), 85)
    text = f"شغّل `--force run()` الآن\n```\n{'long line ' * 30}\n```"
    _, turn = memory.transcript.begin("phone", "chat", text, [("A picture.", "cat.png", (cat,))])
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{page.url}turns/{turn}")
    expect(page.get_by_alt_text("cat.png")).to_have_js_property("naturalWidth", 30)
    assert page.locator(".typed pre").evaluate("each => each.scrollWidth > each.clientWidth && each.clientHeight < 120")
    lefts = page.locator(".typed bdi").first.evaluate(
        """each => [...each.textContent].map((_, at) => { const range = new Range();
           range.setStart(each.firstChild, at); range.setEnd(each.firstChild, at + 1);
           return range.getBoundingClientRect().left })"""
    )
    assert lefts == sorted(lefts) and len(lefts) == len("`--force run()`")


def test_the_scope_box_keeps_the_focus_and_back_follows_the_skip_link(page, memory):
    for scope in ("home", "work"):
        memory.view(scope).add(f"The {scope} printer is broken.")
    page.reload()
    page.get_by_label("Scope").focus()
    for scope in ("home", "work"):
        page.keyboard.press("ArrowDown")
        page.wait_for_url(f"**/?scope={scope}")
        expect(page.locator("#results")).to_contain_text(f"{scope} printer")
    expect(page.get_by_role("link", name="Sessions")).to_have_attribute("href", re.compile("scope=work"))
    page.get_by_text("Skip to the content").press("Enter")
    page.get_by_role("combobox", name="Scope").select_option("home")
    page.wait_for_url("**/?scope=home")
    page.go_back()
    expect(page.locator("#results")).to_contain_text("work printer")

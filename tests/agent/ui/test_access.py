import signal
import sys
from pathlib import Path
from urllib.parse import urlsplit

from browsing import client, signed_in, ui_address
from processes import finish, spawn, wait_until


def test_the_token_works_once_and_nothing_is_served_without_its_exchange(memory):
    memory.add("The safe is behind the painting.")
    with ui_address() as address, client(follow_redirects=True) as browser, client() as other:
        assert other.get(address + "x").status_code == 403
        page = browser.get(address)
        assert "painting" in page.text and "default-src 'none'" in page.headers["content-security-policy"]
        token = address.partition("=")[2]
        assert token not in page.history[0].headers["set-cookie"] + str(page.url)
        for url in (address, page.url, f"{page.url}static/style.css", f"{page.url}memories/1", f"{page.url}nothing"):
            assert other.get(url).status_code == 403
        [name] = browser.cookies
        assert other.get(page.url, headers={"Cookie": f"{name}={token}"}).status_code == 403


def test_another_host_or_origin_is_refused_and_a_get_changes_nothing(memory):
    memory.add("The safe is behind the painting.")
    with signed_in() as http:
        assert http.get("", headers={"Host": "example.test"}).status_code == 403
        assert http.get("memories/1/pin").status_code == 405
        assert http.get("memories/1/forget").status_code == 200
        for origin in ("http://127.0.0.1:1", "null"):
            assert http.post("memories/1/pin", headers={"Origin": origin}).status_code == 403
        del http.headers["Origin"]
        assert http.post("memories/1/pin").status_code == 403
    assert not memory.get(1).pinned


def test_the_browser_gets_the_token_in_a_private_file_and_not_as_an_argument(tmp_path, monkeypatch):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport sys, pathlib\npathlib.Path({str(opened)!r}).write_text(sys.argv[1])"
    )
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    process = spawn("ui")
    try:
        address = process.stdout.readline().strip()
        wait_until(lambda: opened.exists() and opened.read_text())
        file = Path(urlsplit(opened.read_text()).path)
        assert address in file.read_text() and file.parent.stat().st_mode & 0o077 == 0
        with client(follow_redirects=True) as http:
            assert "camer memory import" in http.get(address).text
    finally:
        process.send_signal(signal.SIGINT)
    finish(process)
    assert not file.exists()


def test_a_port_in_use_is_explained(camer):
    with ui_address() as address:
        assert "Choose another --port" in camer("ui", "--no-browser", "--port", urlsplit(address).port, code=1).err

"""Takes the picture of `camer ui` in the README, on a small made-up store. It needs Chromium on the PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from camer.memory import Memory

SAID = (
    "I am allergic to sesame.",
    "From now on, give prices in euros.",
    "We loved the little Georgian restaurant by the river.",
    "My sister is vegetarian, and she visits on Friday.",
    "The Thai restaurant near the station was too loud for a dinner.",
)
QUESTION = "Which restaurant should I book for dinner with my sister?"
TURNS_BETWEEN = 12


def fill(store: Path) -> None:
    with Memory.open(store) as memory:
        for week, text in enumerate(SAID):
            memory.add(text, at=datetime(2026, 1, 5, 18).astimezone() + timedelta(weeks=week), session=f"chat-{week}")
            for _ in range(TURNS_BETWEEN):
                memory.recall("Thanks!")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        fill(store := Path(home, "memory.db"))
        command = [Path(sys.executable).with_name("camer"), "ui", "--no-browser", "--store", store]
        (folder := Path(home, "notes")).mkdir()
        model = {"CAMER_MODEL": "openai/gpt-5.4-mini", "CAMER_API_BASE": "http://127.0.0.1:9/v1"}  # it is never called
        with subprocess.Popen(
            command, cwd=folder, env=os.environ | model | {"CAMER_HOME": home}, stdout=subprocess.PIPE, text=True
        ) as ui:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1060, "height": 800}, device_scale_factor=1.5)
                page.goto(ui.stdout.readline())
                page.get_by_role("link", name="Try a question").click()
                page.get_by_label("Question").fill(QUESTION)
                page.get_by_role("button", name="Try").click()
                page.get_by_text("would be sent, in").wait_for()
                page.screenshot(path=Path(__file__).with_name("ui.png"))
            finally:
                ui.terminate()


if __name__ == "__main__":
    main()

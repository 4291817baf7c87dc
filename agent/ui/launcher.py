"""Opening the browser without putting the token on a command line, which every user of the machine can read."""

import html
import tempfile
import threading
import webbrowser
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def browser_at(address: str) -> Generator[None]:
    with tempfile.TemporaryDirectory(prefix="camer-ui-") as private:
        page = Path(private, "open.html")
        page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">')
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        yield

"""Puts a model's large files into the model hub's cache, with progress, and goes on where a killed download stopped.

The hub's own library starts again from nothing. It still fetches the small files, and finds these already there.
"""

import hashlib
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .offline import keep_offline

_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the first kind that a model has
_SECONDS_BETWEEN_LINES, _SECONDS_TO_ANSWER = 5, 30


def fetch_weights(repository: str, *patterns: str) -> None:
    """Fetch the files of the first pattern that has any. A fault is left for the library's own download to report."""
    keep_offline()
    import httpx
    import huggingface_hub
    from filelock import FileLock

    hub: Any = huggingface_hub
    with suppress(OSError, ValueError, httpx.HTTPError):
        info = hub.model_info(repository, timeout=_SECONDS_TO_ANSWER)
        kinds = (
            [each.rfilename for each in info.siblings if fnmatchcase(each.rfilename, kind)]
            for kind in patterns or _WEIGHTS
        )
        urls = [hub.hf_hub_url(repository, name, revision=info.sha) for name in next(filter(None, kinds), list[str]())]
        blobs = Path(hub.constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "blobs")
        files = [(url, blobs / Path((found := hub.get_hf_file_metadata(url)).etag).name, found.size) for url in urls]
        report, done = _reporter(repository, sum(size for *_, size in files)), 0
        for url, blob, size in files:
            blobs.mkdir(parents=True, exist_ok=True)
            with FileLock(blob.with_suffix(".lock")):
                if not blob.exists():
                    _fetch(hub, url, blob, size, lambda written, done=done: report(done + written))
            done += size


def _fetch(hub: Any, url: str, blob: Path, size: int, report: Callable[[int], None]) -> None:
    with (partial := blob.with_suffix(".partial")).open("ab") as file:
        report(file.tell())
        if file.tell() < size:
            headers = hub.utils.build_hf_headers() | {"Range": f"bytes={file.tell()}-", "Accept-Encoding": "identity"}
            with hub.get_session().stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=_SECONDS_TO_ANSWER
            ) as response:
                if response.raise_for_status().status_code != 206:  # it sends the whole file
                    file.truncate(file.seek(0))
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    report(file.tell())
    with partial.open("rb") as file:
        is_whole = hashlib.file_digest(file, "sha256").hexdigest() == blob.name  # as the hub names a large file
    partial.replace(blob) if is_whole else partial.unlink()


def _reporter(repository: str, total: int) -> Callable[[int], None]:
    due = 0.0

    def report(done: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f"{repository}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB", file=sys.stderr, flush=True)

    return report

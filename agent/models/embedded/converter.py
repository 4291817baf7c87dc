"""The process that makes a model's 4-bit copy. The copy appears whole or not at all."""

import errno
import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock

from ....memory.base.errors import first_line
from .checkpoint import llama_shape
from .conversion import GRAPH, LAYER_DONE, TOKENIZER, Conversion
from .llama_graph import write_graph
from .saved_tokenizer import save_tokenizer

_NEXT_TO_NOTHING = 2**24  # bytes


def convert(conversion: Conversion) -> None:
    copies = conversion.folder.parent
    partial = copies / "partial"
    try:
        copies.mkdir(parents=True, exist_ok=True)
        with FileLock(copies / "lock"):
            if conversion.is_done:  # by the process that held the lock
                return
            for outdated in filter(Path.is_dir, copies.iterdir()):
                shutil.rmtree(outdated, ignore_errors=True)
            try:
                _write(conversion.source, partial)
                partial.rename(conversion.folder)
            except Exception as error:  # the libraries share no base class, and some drop the error's number
                if shutil.disk_usage(copies).free < _NEXT_TO_NOTHING:
                    raise OSError(errno.ENOSPC, "") from error
                raise
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            sys.exit(f"the disk of {copies.parent} is full. Make room, or set HF_ASSETS_CACHE to a folder elsewhere.")
        sys.exit(f"{type(error).__name__}: {first_line(error)}. Check the files in {conversion.source}.")


def _write(source: Path, folder: Path) -> None:
    if (shape := llama_shape(source)) is None:
        raise ValueError("it is not a plain Llama")
    folder.mkdir()
    save_tokenizer(source, folder / TOKENIZER)
    # Once nobody waits for the copy, this print fails, and that ends the work.
    write_graph(source, shape, folder / GRAPH, lambda: print(LAYER_DONE, flush=True))
    for path in folder.iterdir():  # or a power cut could leave the right names on empty files
        with path.open("r+b") as file:
            os.fsync(file.fileno())


if __name__ == "__main__":
    try:
        convert(Conversion(*map(Path, sys.argv[1:])))
    except KeyboardInterrupt:
        sys.exit(130)

"""One message's way from recall to write. `run.py` is the whole of it."""

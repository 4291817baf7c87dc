"""Merges one user's memory between two stores. `run.py` leads, and each store is a `Replica`, here or over ssh."""

"""Erasing text with every copy of it, and restoring a backup without what was erased."""

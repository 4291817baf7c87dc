"""The store as one file."""

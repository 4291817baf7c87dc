"""Bringing a history in, and taking the memories out."""

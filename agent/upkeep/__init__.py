"""Upkeep that takes a chat model."""

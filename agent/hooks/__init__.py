"""Coding agents' hooks: each event, translated onto the cycle's two ends."""

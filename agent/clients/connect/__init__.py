"""Registering camer in the settings of other programs, and taking it out again."""

"""Scripted jobs of several sessions."""

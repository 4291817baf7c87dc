"""What was said, word for word, in camer's own sessions and in other programs'."""

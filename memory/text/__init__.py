"""What can be told from text alone: words, dates, kinds of speech, passages and secrets."""

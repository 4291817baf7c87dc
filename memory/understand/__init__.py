"""What can be told from a text alone: its meaning as a vector, its words and dates, and what kind of sentence it is."""

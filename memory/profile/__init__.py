"""The user's standing rules, and the lasting facts about them."""

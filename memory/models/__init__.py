"""The small models that memory runs itself. None of them is a chat model."""

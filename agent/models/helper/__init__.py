"""A process that keeps litellm loaded between commands, since importing it takes seconds.

`model.py` and `client.py` run in the command. `parent.py` waits, and forks `child.py` for each call.
"""

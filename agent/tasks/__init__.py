"""Long tasks: a stack of goals, worked through step by step."""

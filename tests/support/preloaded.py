"""What the server of `forking` imports before it forks. None of it may start a thread or read camer's settings."""

import gc
import importlib

gc.disable()
importlib.import_module("camer.agent.models.model").load_litellm()
for name in ("camer.agent.session", "openai.resources", "prompt_toolkit", "rich.markdown", "typer", "pytest"):
    importlib.import_module(name)
gc.freeze()  # or a child's collections would copy every page

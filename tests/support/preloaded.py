"""What the server of `forking` loads before it forks. None of it may start a thread or read camer's settings."""

import gc
import importlib

from camer.agent.models.model import load_litellm
from camer.memory.base.tokens import count_tokens
from camer.memory.settings import MemorySettings
from camer.memory.understand import embedder

MODULES = (
    *("camer.agent.session", "openai.resources", "prompt_toolkit", "rich.markdown", "typer"),
    *("litellm.integrations.shadow_eval_logger", "litellm.litellm_core_utils.default_encoding"),  # for a first call
    "pytest",  # multiprocessing imports the parent's main script in each child
)

gc.disable()
load_litellm()
for name in MODULES:
    importlib.import_module(name)
count_tokens("This loads the encoding.")
embedder.keep_to_one_core()
embedder.embedder_for(MemorySettings()).embed(["This loads the model."])
gc.freeze()  # or a child's collections would copy every page

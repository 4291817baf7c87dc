"""Tiny sentence-transformers models with random weights, and a store's move to one in a process that is killed."""

import signal
import string
import subprocess
import sys

from camer.memory import MemorySettings
from camer.memory.understand.onnx_export import export_folder

DIMENSIONS = 24

_KILLED = """
import os, signal, sys
from camer.agent.cli import main
from camer.memory.store import database, indexes

owner, name = (indexes, "stage") if sys.argv.pop() == "embedding" else (indexes.Lexicon, "add")
step = getattr(owner, name)

def last_step(*arguments):
    step(*arguments)
    print("torch" in sys.modules, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)

database._PAGE = 4
setattr(owner, name, last_step)
main()
"""


def build(folder, *, seed=0, pools_the_prompt=True):
    """It has 16-bit weights, a prompt and a layer after its pooling, each of which a copy could get wrong."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(seed)
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{each}" for each in letters)]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    bert = BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=2_200, **sizes))
    bert.bfloat16().save_pretrained(folder)
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    modules = [Transformer(str(folder)), Pooling(16, include_prompt=pools_the_prompt), Dense(16, DIMENSIONS)]
    SentenceTransformer(modules=modules, prompts={"note": "note: "}, default_prompt_name="note").save(
        str(folder), create_model_card=False
    )
    return str(folder)


def keep_copies_in(folder, monkeypatch):
    """The default model's copy stays in reach, since making it again would take long."""
    if (default := export_folder(MemorySettings().wanted_model)) and default.exists():
        (link := folder / "camer" / default.parent.name).parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(default.parent)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(folder))
    monkeypatch.setenv("HF_ASSETS_CACHE", str(folder))


def kill_reindex(model, during):
    """Kill it after its first four vectors, or in the middle of the switch. Return whether it had imported torch."""
    command = [sys.executable, "-c", _KILLED, "memory", "reindex", model, during]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == -signal.SIGKILL, done.stderr
    return done.stdout.strip() != "False"

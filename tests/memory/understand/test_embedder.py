from pathlib import Path

import huggingface_hub

from camer.memory.understand import embedder


def test_a_downloaded_file_is_found_where_the_hub_keeps_it_without_asking_the_hub(monkeypatch):
    kept = huggingface_hub.hf_hub_download(embedder._ONNX_REPOSITORY, "tokenizer.json")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    assert embedder._from_file("tokenizer.json", Path, may_download=True).samefile(kept)

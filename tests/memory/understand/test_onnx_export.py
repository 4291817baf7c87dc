import errno
import shutil
from pathlib import Path

import numpy as np
import pytest
from coding import CodingAgent
from embedding_models import build, keep_copies_in

from camer.memory import EmbeddingError, MemorySettings, embedder_for
from camer.memory.settings import DOWNLOAD_MEGABYTES, MINILM, from_preset
from camer.memory.understand import embedder, onnx_export
from camer.memory.understand.embedder import ExportedEmbedder, OnnxMiniLM, SentenceTransformerEmbedder, needs_torch

TEXTS = ["I keep bees.", "", " Grüße, 世界! ", "word " * 200, *(f"Note {number} " * number for number in range(40))]


@pytest.fixture
def model(other_model, tmp_path, monkeypatch):
    """A model that has not been exported yet."""
    keep_copies_in(tmp_path / "copies", monkeypatch)
    return str(shutil.copytree(other_model, tmp_path / "model"))


def gives_the_originals_vectors(model, texts=TEXTS):
    vectors = ExportedEmbedder(model, may_export=True).embed(texts)
    return np.allclose(vectors, SentenceTransformerEmbedder(model).embed(texts), atol=1e-5)


def test_a_model_is_exported_once_and_then_gives_its_vectors_without_torch(model, capsys, monkeypatch):
    expected = SentenceTransformerEmbedder(model).embed(TEXTS)
    assert gives_the_originals_vectors(model)
    assert capsys.readouterr().err.count("Exporting") == 1
    monkeypatch.delattr(SentenceTransformerEmbedder, "model")
    assert np.allclose(ExportedEmbedder(model, may_export=True).embed(TEXTS), expected, atol=1e-5)
    assert capsys.readouterr().err == ""


def test_a_text_too_long_for_the_copy_is_not_cut_short(other_model):
    assert gives_the_originals_vectors(other_model, ["x " * 2_100 + "y " * 200, "short"])


def test_a_changed_model_is_exported_again_and_its_old_copy_goes(model):
    assert gives_the_originals_vectors(model)
    old = onnx_export.export_folder(model)
    assert gives_the_originals_vectors(build(Path(model), seed=1))
    assert not old.exists()
    assert ExportedEmbedder(model, may_export=False).has_copy


def test_a_model_whose_copy_gives_other_vectors_stays_on_torch_and_is_not_tried_again(model, capsys):
    build(Path(model), pools_the_prompt=False)
    assert gives_the_originals_vectors(model)
    assert "runs on torch: the copy gave other vectors" in capsys.readouterr().err
    assert gives_the_originals_vectors(model)
    assert "Exporting" not in capsys.readouterr().err
    assert [path.name for path in onnx_export.export_folder(model).iterdir()] == [onnx_export.REFUSAL]


def test_a_full_disk_leaves_no_copy_and_the_next_command_tries_again(model, capsys):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert gives_the_originals_vectors(model)
    assert "No space left" in capsys.readouterr().err
    folder = onnx_export.export_folder(model)
    assert not any(map(Path.is_dir, folder.parent.iterdir()))

    folder.with_name("partial").mkdir()  # as a killed export leaves it
    (folder.with_name("partial") / onnx_export.GRAPH).write_text("half")
    assert gives_the_originals_vectors(model)
    assert ExportedEmbedder(model, may_export=False).has_copy


def test_a_model_works_where_no_copy_can_be_kept(model, tmp_path):
    shutil.rmtree(tmp_path / "copies", ignore_errors=True)
    (tmp_path / "copies").write_text("not a folder")
    assert gives_the_originals_vectors(model)


def test_a_damaged_copy_is_named(model):
    ExportedEmbedder(model, may_export=True).embed(["ready"])
    (onnx_export.export_folder(model) / onnx_export.GRAPH).write_text("damaged")
    with pytest.raises(EmbeddingError, match=f"Delete {onnx_export.export_folder(model)}"):
        ExportedEmbedder(model, may_export=True).embed(["ready"])


@pytest.mark.parametrize("command", [("doctor",), ("connect", "codex", "--yes")], ids=["doctor", "connect"])
def test_a_hook_exports_nothing_and_loses_nothing(model, camer, configure, provider, monkeypatch, tmp_path, command):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    configure(memory={"embedding_model": model})
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(SentenceTransformerEmbedder, "_load")  # importing torch takes longer than a hook has
        CodingAgent(camer).turn("The shop takes payments through Adyen.")
    assert not onnx_export.export_folder(model).parent.exists()
    assert "Exporting" in camer(*command).err
    assert not needs_torch(embedder_for(MemorySettings(embedding_model=model)))
    assert f"The embedding model {model} is not ready" in str(camer("doctor", "--json").json)
    CodingAgent(camer, session="two").start()
    assert "Adyen" in camer("memory", "list").out


@pytest.mark.parametrize("name", DOWNLOAD_MEGABYTES)
@pytest.mark.parametrize("engine", ["tuned", "reference"])
def test_a_download_says_its_size_first_and_a_hook_starts_none(name, engine, monkeypatch, tmp_path, capsys):
    told = []

    def fetch(*_, local_files_only=False):
        told.extend([] if local_files_only else [capsys.readouterr().err])
        raise OSError("There is no network")

    def embed(may_export):
        chosen = embedder._shared_embedder.__wrapped__(name, engine, may_export)  # one that has loaded nothing
        chosen.embed([f"Not embedded before, in {tmp_path}."])

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fetch)
    monkeypatch.setattr(embedder, "fetch_weights", lambda *_: None)
    monkeypatch.setattr("sentence_transformers.SentenceTransformer", fetch)
    embedder._announce_download.cache_clear()
    with pytest.raises(EmbeddingError, match="is not ready"):
        embed(may_export=False)
    assert told == []
    with pytest.raises(EmbeddingError, match="no network"):
        embed(may_export=True)
    assert told == [f"Downloading the embedding model {name} ({DOWNLOAD_MEGABYTES[name]} MB), once...\n"]


def test_a_download_that_was_interrupted_is_completed(model, monkeypatch):
    from sentence_transformers import SentenceTransformer

    late = Path(model, "1_Pooling", "config.json")  # the last file to come
    kept = late.rename("kept.json")

    def from_the_hub(_, local_files_only):
        if not local_files_only:
            kept.rename(late)
        return SentenceTransformer(model)

    monkeypatch.setattr("sentence_transformers.SentenceTransformer", from_the_hub)
    assert len(SentenceTransformerEmbedder("someone/model").embed(["ready"])) == 1


def test_the_paper_keeps_minilm_whatever_the_default_and_the_reference_engine_keeps_torch(new_default, other_model):
    default, paper = (embedder_for(from_preset(preset)) for preset in ("adaptive", "paper"))
    assert (default.name, type(paper), paper.name) == (new_default, SentenceTransformerEmbedder, MINILM)
    assert type(embedder_for(MemorySettings(embedding_model=MINILM))) is OnnxMiniLM
    assert type(embedder_for(from_preset("paper", {"embedding_model": other_model}))) is SentenceTransformerEmbedder

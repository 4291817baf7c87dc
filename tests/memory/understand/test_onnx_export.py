import errno
import shutil
from pathlib import Path

import numpy as np
import pytest
from coding import CodingAgent
from embedding_models import build, keep_copies_in

from camer.memory import EmbeddingError, MemorySettings, embedder_for
from camer.memory.settings import from_preset
from camer.memory.understand import onnx_export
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
    (tmp_path / "copies").write_text("not a folder")
    assert gives_the_originals_vectors(model)


def test_a_damaged_copy_is_named(model):
    ExportedEmbedder(model, may_export=True).embed(["ready"])
    (onnx_export.export_folder(model) / onnx_export.GRAPH).write_text("damaged")
    with pytest.raises(EmbeddingError, match=f"Delete {onnx_export.export_folder(model)}"):
        ExportedEmbedder(model, may_export=True).embed(["ready"])


def test_a_hook_exports_nothing_and_doctor_does(model, camer, configure, provider, tmp_path):
    configure(memory={"embedding_model": model})
    CodingAgent(camer).turn("The shop takes payments through Adyen.")
    assert "Adyen" in camer("memory", "list").out
    assert not (tmp_path / "copies").exists()
    assert "Exporting" in camer("doctor").err
    assert not needs_torch(embedder_for(MemorySettings(embedding_model=model)))


def test_the_default_and_the_paper_keep_minilm_and_the_reference_engine_keeps_torch(other_model):
    default, paper = (embedder_for(from_preset(preset)) for preset in ("adaptive", "paper"))
    assert (type(default), type(paper), paper.name) == (OnnxMiniLM, SentenceTransformerEmbedder, OnnxMiniLM.name)
    assert type(embedder_for(from_preset("paper", {"embedding_model": other_model}))) is SentenceTransformerEmbedder

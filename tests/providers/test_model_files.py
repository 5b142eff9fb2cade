"""Which of a model's files are used."""

import json
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

from app.providers.local.embedder import LocalEmbedder
from app.providers.local.model_files import DEFAULT_MODEL, download, model_folder
from app.providers.local.reranker import LocalReranker

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def linked_copy(source, folder):
    for file in source.rglob("*"):
        if file.is_file():
            link = folder / file.relative_to(source)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
    return folder


async def test_a_model_reads_no_more_tokens_than_it_declares(tmp_path):
    folder = linked_copy(model_folder(DEFAULT_MODEL), tmp_path / "model")
    before = LocalEmbedder(str(folder), tmp_path)
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 128}))
    after = LocalEmbedder(str(folder), tmp_path)
    read = [
        (await each.embed(["word " * 400], query=True)).input_tokens for each in (before, after)
    ]
    assert read == [256, 128]
    assert after.passage_chars == before.passage_chars // 2
    assert after.embedding_model != before.embedding_model
    await before.close()
    await after.close()


@pytest.mark.parametrize("name", ["sentence_bert_config.json", "1_Pooling/config.json"])
def test_a_file_is_fetched_for_a_model_that_was_cached_without_it(name):
    model = "sentence-transformers/all-MiniLM-L6-v2"
    for each in ("tokenizer.json", "1_Pooling/config.json", "config.json", "model.safetensors"):
        hf_hub_download(model, each)
    file = Path(hf_hub_download(model, name))
    file.unlink()
    assert model_folder(model) / name == file
    assert file.exists()


async def test_each_way_of_naming_a_pooling_is_followed_and_names_the_vectors(tmp_path):
    folder = linked_copy(model_folder(DEFAULT_MODEL), tmp_path / "model")
    (folder / "1_Pooling").mkdir()
    found = []
    for config in ({}, {"pooling_mode": "cls"}, {"pooling_mode_cls_token": True}):
        (folder / "1_Pooling/config.json").write_text(json.dumps(config))
        embedder = LocalEmbedder(str(folder), tmp_path)
        found.append((embedder.embedding_model, (await embedder.embed(["Hi"], query=True)).vectors))
        await embedder.close()
    [states], _ = embedder.transformer.run_one("Hi", lambda states, _: states)
    names, vectors = zip(*found, strict=True)
    assert names[0] != names[1] == names[2]
    for vector, pooled in zip(vectors, (states.mean(axis=0), states[0], states[0]), strict=True):
        np.testing.assert_allclose(vector[0], pooled / np.linalg.norm(pooled), atol=1e-6)


def test_a_failed_connection_is_not_taken_for_a_missing_file(tmp_path, monkeypatch):
    model, asked = "sentence-transformers/all-MiniLM-L6-v2", []

    def failing(repository, name, revision, cache_dir):
        asked.append(revision)
        if name == "1_Pooling/config.json":
            raise LocalEntryNotFoundError("Check your connection") from TimeoutError()
        return tmp_path / "snapshots" / "commit" / name

    with monkeypatch.context() as patch:
        patch.setattr(huggingface_hub, "hf_hub_download", failing)
        for each in (DEFAULT_MODEL, f"{model}@v2"):
            with pytest.raises(OSError, match="connection"):
                download(each, None, quantised=False)
    assert asked == [model_folder(DEFAULT_MODEL).name, "commit", "v2", "commit"]


async def test_the_reranker_is_the_same_whether_or_not_its_repository_has_an_onnx_file(tmp_path):
    plain = download(CROSS_ENCODER, None, quantised=True)
    with_onnx = linked_copy(plain, tmp_path / "model")
    (with_onnx / "onnx").mkdir(exist_ok=True)
    (with_onnx / "onnx" / "model.onnx").unlink(missing_ok=True)
    (with_onnx / "onnx" / "model.onnx").symlink_to(model_folder(DEFAULT_MODEL) / "onnx/model.onnx")
    scores = []
    for folder in (plain, with_onnx):
        reranker = LocalReranker(str(folder), tmp_path)
        scores.append(await reranker.scores("Who lives in Berlin?", ["Ana lives in Berlin."]))
        reranker.close()
    assert scores[1] == pytest.approx(scores[0], abs=1e-6)

"""Which of a model's files are used."""

import json
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from app.providers.local.embedder import DEFAULT_MODEL, LocalEmbedder
from app.providers.local.model_files import download, model_folder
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


def test_the_declared_length_is_fetched_for_a_model_that_was_cached_without_it():
    model = "sentence-transformers/all-MiniLM-L6-v2"
    for name in ("tokenizer.json", "1_Pooling/config.json", "config.json", "model.safetensors"):
        hf_hub_download(model, name)
    limits = Path(hf_hub_download(model, "sentence_bert_config.json"))
    limits.unlink()
    assert model_folder(model) == limits.parent
    assert limits.exists()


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

"""The graphs that we build, against outputs that others made from the same weights."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from app.providers.local.bert_graph import build_bert
from app.providers.local.reranker import LocalReranker

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# The example on the cross-encoder's model card, and the logits that are printed there.
QUESTION = "How many people live in Berlin?"
PASSAGES = [
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
    "kilometers.",
    "Berlin is well known for its museums.",
]
LOGITS = [8.607138, -4.320078]


def built(model, tmp_path):
    hf_hub_download(model, "config.json")
    build_bert(Path(hf_hub_download(model, "model.safetensors")).parent, tmp_path / "built.onnx")
    return tmp_path / "built.onnx"


def padded(model, inputs):
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json")).compile()
    encoded = [tokenizer.encode(item, padding=None) for item in inputs]
    ids, types, mask = np.zeros((3, len(encoded), max(map(len, encoded))), np.int64)
    for i, item in enumerate(encoded):
        filled = i, slice(len(item))
        ids[filled], types[filled], mask[filled] = item.ids, item.type_ids, 1
    return {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}


def run(graph, feed):
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    return session.run(None, feed)[0]


def test_hidden_states_equal_those_of_the_published_graph(tmp_path):
    published = "Xenova/all-MiniLM-L6-v2"
    feed = padded(published, ["Hi", *PASSAGES, (QUESTION, PASSAGES[1])])
    tokens = feed["attention_mask"] == 1
    assert not tokens.all()
    ours = run(built("sentence-transformers/all-MiniLM-L6-v2", tmp_path), feed)
    theirs = run(hf_hub_download(published, "onnx/model.onnx"), feed)
    np.testing.assert_allclose(ours[tokens], theirs[tokens], atol=1e-4)


def test_the_classifier_gives_the_model_card_s_logits(tmp_path):
    feed = padded(CROSS_ENCODER, [(QUESTION, passage) for passage in PASSAGES])
    assert run(built(CROSS_ENCODER, tmp_path), feed)[:, 0] == pytest.approx(LOGITS, abs=1e-3)


async def test_the_quantised_reranker_stays_near_them(tmp_path):
    reranker = LocalReranker(CROSS_ENCODER, tmp_path)
    try:
        assert await reranker.scores(QUESTION, PASSAGES) == pytest.approx(LOGITS, abs=0.5)
    finally:
        reranker.close()


@pytest.mark.parametrize(("model_type", "activation"), [("roberta", "gelu"), ("bert", "relu")])
def test_another_architecture_is_refused(tmp_path, model_type, activation):
    config = {"model_type": model_type, "hidden_act": activation}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="only BERT"):
        build_bert(tmp_path, tmp_path / "built.onnx")

"""The tagger as it is trained: a BERT encoder with scores for each token.

Its weights keep their usual names, so that `app.providers.local.bert_graph` can convert them.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from app.extractor.tagger.features import TokenType
from app.extractor.tagger.labels import OUTPUTS
from app.providers.local.bert_graph import build_bert
from app.providers.local.quantising import quantise

_BASE = "sentence-transformers/all-MiniLM-L6-v2"
_DROPOUT = 0.1
_WORDS, _TYPES, _POSITIONS = (
    f"embeddings.{each}_embeddings.weight" for each in ("word", "token_type", "position")
)


class Model:
    def __init__(self) -> None:
        self._config_file, self.tokenizer, weights = (
            Path(hf_hub_download(_BASE, name))
            for name in ("config.json", "tokenizer.json", "model.safetensors")
        )
        self._config = json.loads(self._config_file.read_text())
        self.weights = {
            name: value.clone()
            for name, value in load_file(weights).items()
            if value.is_floating_point() and not name.startswith("pooler")
        }
        self.weights[_TYPES] = self.weights[_TYPES][[0] * len(TokenType)]
        width = self._config["hidden_size"]
        self.weights["classifier.weight"] = 0.02 * torch.randn(sum(OUTPUTS), width)
        self.weights["classifier.bias"] = torch.zeros(sum(OUTPUTS))
        # Most words are in no turn, so those that are stay where the others expect them.
        for name, value in self.weights.items():
            value.requires_grad = name != _WORDS

    def scores(self, ids: Tensor, types: Tensor) -> Tensor:
        """An id of 0 is padding."""
        weights, heads = self.weights, self._config["num_attention_heads"]
        x = functional.embedding(ids, weights[_WORDS]) + functional.embedding(
            types, weights[_TYPES]
        )
        x = self._norm(x + weights[_POSITIONS][: ids.shape[1]], "embeddings")
        x = functional.dropout(x, _DROPOUT)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            projected = (
                self._linear(x, f"{layer}.attention.self.{part}")
                .unflatten(2, (heads, -1))
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            attended = functional.scaled_dot_product_attention(*projected, ids[:, None, None] > 0)
            x = self._added(x, attended.transpose(1, 2).flatten(2), f"{layer}.attention.output")
            widened = functional.gelu(self._linear(x, f"{layer}.intermediate.dense"))
            x = self._added(x, widened, f"{layer}.output")
        return self._linear(functional.dropout(x, _DROPOUT), "classifier").float()

    def save(self, folder: Path) -> None:
        """As ONNX, with a byte for each weight."""
        folder.mkdir(exist_ok=True)
        with TemporaryDirectory() as name:
            scratch = Path(name)
            shutil.copyfile(self._config_file, scratch / "config.json")
            save_file(
                {k: v.detach() for k, v in self.weights.items()}, scratch / "model.safetensors"
            )
            build_bert(scratch, scratch / "model.onnx")
            quantise(str(scratch / "model.onnx"), str(folder / "model.onnx"))
        shutil.copyfile(self.tokenizer, folder / "tokenizer.json")

    def _linear(self, x: Tensor, layer: str) -> Tensor:
        return functional.linear(x, self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"])

    def _added(self, x: Tensor, update: Tensor, layer: str) -> Tensor:
        update = functional.dropout(self._linear(update, f"{layer}.dense"), _DROPOUT)
        return self._norm(x + update, layer)

    def _norm(self, x: Tensor, layer: str) -> Tensor:
        scale, bias = (self.weights[f"{layer}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(x, scale.shape, scale, bias, self._config["layer_norm_eps"])

"""Builds an ONNX graph from a BERT model's safetensors, for models published without one."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from app.providers.local.quantising import quantise

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class _Graph:
    def __init__(self, weights: dict[str, NDArray[np.generic]], epsilon: float) -> None:
        self.weights = {name.removeprefix("bert."): value for name, value in weights.items()}
        self.epsilon = epsilon
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Inputs are the names of earlier outputs, or arrays."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        result = f"n{len(self.nodes)}_0"
        self.nodes.append(helper.make_node(kind, names, [result], name=result, **attributes))
        return result

    def _constant(self, array: ArrayLike) -> str:
        name = f"c{len(self.constants)}"
        array = np.asarray(array)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def linear(self, x: str, layer: str) -> str:
        product = self.op("MatMul", x, self.weights[f"{layer}.weight"].T)
        return self.op("Add", product, self.weights[f"{layer}.bias"])

    def norm(self, x: str, layer: str) -> str:
        scale, bias = (self.weights[f"{layer}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.epsilon)


def build_bert(folder: Path, target: Path) -> None:
    """The output is the hidden states, or the logits if the model has a classifier."""
    config = json.loads((folder / "config.json").read_text())
    if config.get("model_type") != "bert" or config.get("hidden_act") != "gelu":
        raise ValueError("it has no onnx/model.onnx, and only BERT models can be converted")
    graph = _Graph(load_file(folder / "model.safetensors"), config["layer_norm_eps"])
    op, weights = graph.op, graph.weights

    length = op("Gather", op("Shape", "input_ids"), np.int64(1))
    indexes = {
        "word": "input_ids",
        "token_type": "token_type_ids",
        "position": op("Range", np.int64(0), length, np.int64(1)),
    }
    parts = [
        op("Gather", weights[f"embeddings.{k}_embeddings.weight"], i) for k, i in indexes.items()
    ]
    x = graph.norm(op("Add", op("Add", parts[0], parts[1]), parts[2]), "embeddings")
    mask = op("Cast", "attention_mask", to=TensorProto.INT32)
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        projected = [
            graph.linear(x, f"{layer}.attention.self.{p}") for p in ("query", "key", "value")
        ]
        heads = config["num_attention_heads"]
        attended = op(
            "MultiHeadAttention", *projected, "", mask, domain="com.microsoft", num_heads=heads
        )
        attended = graph.linear(attended, f"{layer}.attention.output.dense")
        x = graph.norm(op("Add", attended, x), f"{layer}.attention.output")
        widened = op("Gelu", graph.linear(x, f"{layer}.intermediate.dense"), domain="com.microsoft")
        x = graph.norm(
            op("Add", graph.linear(widened, f"{layer}.output.dense"), x), f"{layer}.output"
        )
    if "classifier.weight" in weights:
        if "pooler.dense.weight" in weights:  # it classifies the whole text, and not each token
            x = op("Tanh", graph.linear(op("Gather", x, np.int64(0), axis=1), "pooler.dense"))
        x = graph.linear(x, "classifier")

    inputs = [
        helper.make_tensor_value_info(n, TensorProto.INT64, ["batch", "tokens"]) for n in _INPUTS
    ]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    onnx.save(model, target)


def main(folder: str, target: str, precision: str) -> None:
    build_bert(Path(folder), Path(target))
    if precision == "int8":
        quantise(target, target)


if __name__ == "__main__":
    main(*sys.argv[1:])

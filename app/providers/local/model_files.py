"""Finds a model's files, and fetches them from the hub if they are not here."""

import json
from contextlib import suppress
from pathlib import Path

from app.kit.terminal import terminal

_ONNX = "onnx/model.onnx"
_SAFETENSORS = "model.safetensors"
POOLING = "1_Pooling/config.json"
_LIMITS = "sentence_bert_config.json"


def model_folder(model: str, bundle: Path | None = None, *, quantised: bool = False) -> Path:
    """A folder of the user's, or a model of the hub, which is contacted only if it is not here."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if bundle and (bundled := _cached(model, _hub_in(bundle))):
        return bundled
    cached = _cached(model, None)
    if cached is None:
        return download(model, None, quantised=quantised)
    if _lacks_files(model, cached, quantised):
        with suppress(OSError):  # what is here will do until the network is back
            return download(model, None, quantised=quantised)
    return cached


def download(model: str, bundle: Path | None, *, quantised: bool) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(model, name, cache_dir=bundle and _hub_in(bundle)))

    def has(name: str) -> bool:
        with suppress(EntryNotFoundError):
            return fetch(name).exists()
        return False

    terminal.print(f"Downloading {model} (first use only)")
    folder = fetch("tokenizer.json").parent
    if has(POOLING):
        has(_LIMITS)
    if quantised and has("config.json") and _is_bert(folder) and has(_SAFETENSORS):
        return folder
    if not has(_ONNX):
        fetch("config.json")
        fetch(_SAFETENSORS)
    return folder


def weights_of(folder: Path, *, quantised: bool = False) -> Path:
    """We quantise a graph of our own making, so that is preferred to a published one."""
    if quantised and _is_bert(folder) and (folder / _SAFETENSORS).exists():
        return folder / _SAFETENSORS
    for name in (_ONNX, "model.onnx", _SAFETENSORS):
        if (folder / name).exists():
            return folder / name
    raise FileNotFoundError(f"{folder} has neither {_ONNX} nor {_SAFETENSORS}")


def declared_tokens(folder: Path) -> int | None:
    """The length of text that the model was trained for, if it says."""
    declared = _read_json(folder / _LIMITS).get("max_seq_length")
    return declared if isinstance(declared, int) and declared > 2 else None


def _hub_in(bundle: Path) -> Path:
    return bundle / "hub"


def _cached(model: str, hub: Path | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    for weights in (_ONNX, _SAFETENSORS):
        if isinstance(cached := try_to_load_from_cache(model, weights, hub), str):
            folder = Path(cached).parents[weights.count("/")]
            if (folder / "tokenizer.json").exists():
                return folder
    return None


def _lacks_files(model: str, folder: Path, quantised: bool) -> bool:
    """Whether an earlier download left out a file that we use, and that the hub may have."""
    from huggingface_hub import try_to_load_from_cache

    wanted = [_LIMITS] if (folder / POOLING).exists() else []
    if quantised:
        wanted.append(_SAFETENSORS if _is_bert(folder) else "config.json")
    return any(try_to_load_from_cache(model, name) is None for name in wanted)


def _is_bert(folder: Path) -> bool:
    config = _read_json(folder / "config.json")
    return (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")


def _read_json(path: Path) -> dict[str, object]:
    return dict(json.loads(path.read_text())) if path.exists() else {}

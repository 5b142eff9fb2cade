"""Finds a model's files, and fetches them from the hub if they are not here."""

import json
from contextlib import suppress
from pathlib import Path

from app.kit.terminal import terminal

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The commits that were tested. Any other model is taken from its main branch, or as NAME@REVISION.
_PINNED = {
    DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}
_ONNX = "onnx/model.onnx"
_SAFETENSORS = "model.safetensors"
_POOLING = "1_Pooling/config.json"
_LIMITS = "sentence_bert_config.json"
# Before `pooling_mode`, sentence-transformers wrote a flag for each mode.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


def model_folder(model: str, bundle: Path | None = None, *, quantised: bool = False) -> Path:
    """A folder of the user's, or a model of the hub, which is contacted only if it is not here."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if bundle and (bundled := _cached(model, _hub_in(bundle))):
        return bundled
    cached = _cached(model, None)
    if cached is None:
        return download(model, None, quantised=quantised)
    if _lacks_files(cached, quantised):
        with suppress(OSError):  # what is here will do until the network is back
            return download(f"{_located(model)[0]}@{cached.name}", None, quantised=quantised)
    return cached


def download(model: str, bundle: Path | None, *, quantised: bool) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    repository, revision = _located(model)

    def fetch(name: str) -> Path:
        hub = bundle and _hub_in(bundle)
        return Path(hf_hub_download(repository, name, revision=revision, cache_dir=hub))

    def has(name: str) -> bool:
        try:
            return not _absence(folder, name).exists() and fetch(name).exists()
        except EntryNotFoundError as error:
            # The client raises this for a failed connection too, and for a mirror's plain 404.
            replies = (getattr(each, "response", None) for each in (error, error.__cause__))
            if not any(getattr(reply, "status_code", None) == 404 for reply in replies):
                raise
        _absence(folder, name).parent.mkdir(parents=True, exist_ok=True)
        _absence(folder, name).touch()
        return False

    terminal.print(f"Downloading {model} (first use only)")
    folder = fetch("tokenizer.json").parent
    revision = folder.name  # the other files come from the same commit
    if has(_POOLING):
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


def pooling_modes(folder: Path) -> list[str]:
    """How a text's vector is made of its tokens' states. Several are joined end to end."""
    config = _read_json(folder / _POOLING)
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
    modes = config.get("pooling_mode") or flagged or "mean"
    return list(map(str, modes)) if isinstance(modes, list) else [str(modes)]


def _hub_in(bundle: Path) -> Path:
    return bundle / "hub"


def _located(model: str) -> tuple[str, str]:
    repository, _, revision = model.partition("@")
    return repository, revision or _PINNED.get(repository, "main")


def _cached(model: str, hub: Path | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    repository, revision = _located(model)
    for weights in (_ONNX, _SAFETENSORS):
        if isinstance(cached := try_to_load_from_cache(repository, weights, hub, revision), str):
            folder = Path(cached).parents[weights.count("/")]
            if (folder / "tokenizer.json").exists():
                return folder
    return None


def _absence(snapshot: Path, name: str) -> Path:
    """Where the hub's cache notes that a commit has no such file."""
    return snapshot.parents[1] / ".no_exist" / snapshot.name / name


def _lacks_files(folder: Path, quantised: bool) -> bool:
    """Whether an earlier download left out a file that we use, and that the hub may have."""
    if quantised:
        wanted = _SAFETENSORS if _is_bert(folder) else "config.json"
    else:
        wanted = _LIMITS if (folder / _POOLING).exists() else _POOLING
    return not ((folder / wanted).exists() or _absence(folder, wanted).exists())


def _is_bert(folder: Path) -> bool:
    config = _read_json(folder / "config.json")
    return (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")


def _read_json(path: Path) -> dict[str, object]:
    return dict(json.loads(path.read_text())) if path.exists() else {}

"""Runs a small transformer on the CPU with ONNX Runtime."""

import asyncio
import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer, Truncation

from app.providers.local.model_files import declared_tokens, weights_of

WINDOW_TOKENS = 256
# Small runs keep memory flat. A token costs the same in a run of any size, and so does padding, so
# only texts of like length share one.
_TOKENS_PER_RUN = 512
_LIKE_LENGTH = 0.95
_MAX_THREADS = 4
_BACKGROUND_NICENESS = 15

_T = TypeVar("_T")
# Makes one input's result of the model's output for it, less any padding, and of its token ids.
Reducer = Callable[[NDArray[np.float32], NDArray[np.int64]], _T]


def _cached_as(weights: Path, cache: Path, variant: str) -> Path:
    source = weights.resolve()
    identity = f"{source} {source.stat().st_mtime_ns} {variant}"
    (cache / "models").mkdir(parents=True, exist_ok=True)
    return cache / "models" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.onnx"


def _made_by(module: str, source: Path, target: Path, *options: str) -> Path:
    """Once, and in a process of its own, which gives the memory that it needs back."""
    if not target.exists():
        draft = target.with_suffix(f".{os.getpid()}.onnx")
        done = subprocess.run(
            [sys.executable, "-m", f"{__package__}.{module}", source.resolve(), draft, *options],
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            cwd=Path(__file__).parents[3],
        )
        if done.returncode:
            raise ValueError(done.stderr.strip().rpartition("\n")[2])
        draft.rename(target)
    return target


def open_model(weights: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Each run stays on its caller's thread, and so keeps that thread's priority.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


class Transformer:
    def __init__(
        self,
        folder: Path,
        cache: Path,
        *,
        precision: str = "float",
        quantise_onnx: bool = False,
    ) -> None:
        """`precision` is that of a graph that we build. A published one stays as it is, unless it
        is known to bear `quantise_onnx`."""
        self.window_tokens = min(WINDOW_TOKENS, declared_tokens(folder) or WINDOW_TOKENS)
        weights = weights_of(folder, quantised=precision == "int8")
        if weights.suffix != ".onnx":
            weights = _made_by(
                "bert_graph", folder, _cached_as(weights, cache, precision), precision
            )
        elif quantise_onnx:
            weights = _made_by("quantising", weights, _cached_as(weights, cache, "int8"))
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self._session = open_model(weights)
        self._inputs = [item.name for item in self._session.get_inputs()]

    async def run(
        self, inputs: Sequence[str | tuple[str, str]], reduce: Reducer[_T], threads: Executor
    ) -> tuple[list[_T], int]:
        """A result for each input, and the count of their tokens."""
        loop = asyncio.get_running_loop()
        if len(inputs) == 1:
            return await loop.run_in_executor(threads, self.run_one, inputs[0], reduce)
        encoded = await loop.run_in_executor(threads, lambda: list(map(self._encode, inputs)))
        order = sorted(range(len(encoded)), key=lambda i: -len(encoded[i]))
        runs = []
        done = 0
        while done < len(order):
            longest = len(encoded[order[done]])
            fitting = (encoded[i] for i in order[done : done + _TOKENS_PER_RUN // longest])
            batch = [each for each in fitting if len(each) >= longest * _LIKE_LENGTH]
            runs.append(loop.run_in_executor(threads, self._infer, batch, reduce))
            done += len(batch)
        rows = list(chain.from_iterable(await asyncio.gather(*runs)))
        return [rows[at] for at in np.argsort(order)], sum(map(len, encoded))

    def run_one(self, item: str | tuple[str, str], reduce: Reducer[_T]) -> tuple[list[_T], int]:
        encoded = self._encode(item)
        return self._infer([encoded], reduce), len(encoded)

    def _encode(self, item: str | tuple[str, str]) -> Encoding:
        return self._tokenizer.encode(item, padding=None, truncation=Truncation(self.window_tokens))

    def _infer(self, batch: list[Encoding], reduce: Reducer[_T]) -> list[_T]:
        ids, types, mask = np.zeros((3, len(batch), len(batch[0])), np.int64)
        for i, item in enumerate(batch):
            ids[i, : len(item)], types[i, : len(item)] = item.ids, item.type_ids
            mask[i, : len(item)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        output = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return [reduce(output[i, : len(item)], ids[i, : len(item)]) for i, item in enumerate(batch)]


def thread_pool(name: str, *, background: bool = False) -> ThreadPoolExecutor:
    """A thread for each core. Background ones give way to whatever else wants the processor."""

    def lower_priority() -> None:
        if background and sys.platform == "linux":  # elsewhere it would apply to the process
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _BACKGROUND_NICENESS)

    return ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1), name, lower_priority)

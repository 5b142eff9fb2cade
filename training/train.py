"""Trains the tagger's head and writes it into the package.

uv run --with torch python -m training.train
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from app.config.settings import load_settings
from app.providers.local.tagger import features
from app.providers.local.tagger.labels import Act
from training.examples import IGNORED, Example, Varier, example_of, question_of, sentences_of
from training.head import OUTPUTS, Head
from training.turns import labelled_turns

HEAD = Path(features.__file__).with_name("head.onnx")

_SEED = 1
_BATCH = 32
_VARIANTS = 2
# One conversation in this many is left out, to report on.
_CHECKED = 20
# The loss on each output. Acts decide the most.
_WEIGHTS = (1.5, 0.5, 0.7, 1.0)


def _batches(examples: Sequence[Example], chance: random.Random) -> Iterator[list[Tensor]]:
    """Examples of one length go together, so that nothing is padded."""
    by_length = defaultdict(list)
    for example in examples:
        by_length[len(example.labels)].append(example)
    groups = [
        same[at : at + _BATCH] for same in by_length.values() for at in range(0, len(same), _BATCH)
    ]
    chance.shuffle(groups)
    for group in groups:
        states, hashes, shapes, labels = (
            torch.from_numpy(np.stack([getattr(example, name) for example in group]))
            for name in ("states", "hashes", "shapes", "labels")
        )
        yield [states.float(), hashes, shapes, labels]


def _epoch(
    turns: Sequence[tuple[Example, list[Example]]],
    sentences: Sequence[Example],
    chance: random.Random,
) -> list[Example]:
    """Each turn in one of its variants, at times joined to another or after an idle question."""
    questions = [question for question, _ in turns if len(question.labels)]
    unprompted = [variants for question, variants in turns if not len(question.labels)]
    # A pasted text would run on into whatever was joined to it.
    joinable = [v for v in unprompted if list(Act).index(Act.OTHER) not in v[0].labels[:, 0]]
    # People also just list things about themselves, which the turns seldom do.
    examples = [
        reduce(add, chance.choices(sentences, k=chance.choice((1, 1, 2, 3, 4))))
        for _ in range(len(turns) // 10)
    ]
    for question, variants in turns:
        example = chance.choice(variants)
        if not len(question.labels) and len(example.labels) > 8 and chance.random() < 0.2:
            question = chance.choice(questions)
        if chance.random() < 0.15 and list(Act).index(Act.OTHER) not in example.labels[:, 0]:
            example += chance.choice(chance.choice(joinable))
        example = question + example
        if chance.random() < 0.08:  # as when the encoder cannot be loaded
            example = replace(example, states=np.zeros_like(example.states))
        examples.append(example)
    chance.shuffle(examples)
    return examples


def _report(head: nn.Module, examples: Sequence[Example]) -> str:
    """F1 over words for acts and marks, and accuracy for topics."""
    guessed, labelled = [], []
    with torch.no_grad():
        for *inputs, labels in _batches(examples, random.Random(0)):
            guessed.append(torch.stack([part.argmax(2) for part in head(*inputs)], 2).flatten(0, 1))
            labelled.append(labels.flatten(0, 1))
    guess, label = torch.cat(guessed), torch.cat(labelled)

    def f1(column: int) -> float:
        ours, theirs = (side[label[:, 0] != IGNORED, column] for side in (guess, label))
        return float(
            2 * ((ours == theirs) & (theirs > 0)).sum() / ((ours > 0).sum() + (theirs > 0).sum())
        )

    topics = (guess[:, 2] == label[:, 2])[label[:, 2] != IGNORED].float().mean()
    return f"acts {f1(0):.3f}, marks {f1(3):.3f}, topics {topics:.3f}"


def _export(head: nn.Module, sample: Example) -> None:
    *inputs, _ = next(_batches([sample], random.Random(0)))
    names = ["states", "hashes", "shapes"]
    lengths = {name: {1: "words"} for name in (*names, *OUTPUTS)}
    torch.onnx.export(
        head,
        tuple(inputs),
        HEAD,
        input_names=names,
        output_names=list(OUTPUTS),
        dynamic_axes=lengths,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the tagger's head.")
    parser.add_argument("--epochs", type=int, default=14)
    epochs = parser.parse_args().epochs
    torch.manual_seed(_SEED)
    torch.set_num_threads(1)
    chance = random.Random(_SEED)
    encoder = features.load_encoder(load_settings().cache_dir)

    turns = list(labelled_turns())
    kept = [turn for turn in turns if turn.conversation % _CHECKED]
    checked = [
        question_of(encoder, turn.prompt) + example_of(encoder, turn.pieces)
        for turn in turns
        if not turn.conversation % _CHECKED
    ]
    varier = Varier(kept, chance)
    encoded = []
    for turn in kept:
        variants = [turn.pieces, *(varier.vary(turn.pieces) for _ in range(_VARIANTS))]
        examples = [example_of(encoder, pieces) for pieces in variants]
        encoded.append((question_of(encoder, turn.prompt), [e for e in examples if len(e.labels)]))
    sentences = [example_of(encoder, each) for turn in kept for each in sentences_of(turn.pieces)]
    print(f"Training on {len(kept)} turns, and checking on {len(checked)}", flush=True)

    head = Head()
    averaged = AveragedModel(head, multi_avg_fn=get_ema_multi_avg_fn(0.997)).eval()
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05, fused=True)
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = 3e-3 * min(1, 2 * (1 - epoch / epochs))
        for *inputs, labels in _batches(_epoch(encoded, sentences, chance), chance):
            losses = (
                weight
                * nn.functional.nll_loss(scores.flatten(0, 1), wanted.flatten(), reduction="sum")
                for weight, scores, wanted in zip(
                    _WEIGHTS, head(*inputs), labels.unbind(2), strict=True
                )
            )
            optimiser.zero_grad()
            (torch.stack(list(losses)).sum() / (16 * _BATCH)).backward()
            nn.utils.clip_grad_norm_(head.parameters(), 2)
            optimiser.step()
            averaged.update_parameters(head)
        print(f"Epoch {epoch + 1}: {_report(averaged.module, checked)}", flush=True)
    _export(averaged.module, checked[0])


if __name__ == "__main__":
    main()

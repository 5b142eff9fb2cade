"""Fine-tunes the tagger, writes it into the package, and reports on the turns that it left out.

uv run --with torch python -m training.train PROMPTS.json
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from app.extractor.tagger.features import MODEL_FOLDER, Windowing
from app.extractor.tagger.labels import OUTPUTS, Act
from training.examples import IGNORED, Example, Varier, examples_of
from training.model import Model
from training.thresholds import report
from training.turns import is_left_out, labelled_turns, real_prompts

_SEED = 1
_BATCH_TOKENS = 1536
_LEARNING_RATE = 3e-4
_WARM_UP = 0.06
# The loss on each output. Acts decide the most.
_WEIGHTS = (1.5, 0.3, 0.6, 1.0)
# The share of the real prompts' windows that an epoch takes. They are long, and mostly easy.
_REAL_SHARE = 0.35
# The share of tokens that are hidden, so that no single word decides.
_HIDDEN = 0.03
_MASK = 103


def _batches(examples: list[Example], chance: random.Random) -> list[list[Example]]:
    """Examples of like length go together, so that little is padded."""
    batches: list[list[Example]] = [[]]
    for example in sorted(examples, key=lambda each: len(each.labels) + 4 * chance.random()):
        if len(batches[-1]) * len(example.labels) >= _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(example)
    chance.shuffle(batches)
    return batches


def _padded(rows: Sequence[object], filler: int) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, filler)


def _loss(model: Model, batch: Sequence[Example]) -> Tensor:
    ids = _padded([example.window.ids for example in batch], 0)
    ids = ids.masked_fill((torch.rand(ids.shape) < _HIDDEN) & (ids > _MASK), _MASK)
    labels = _padded([example.labels for example in batch], IGNORED).flatten(0, 1)
    with torch.autocast("cpu", torch.bfloat16):
        scores = model.scores(ids, _padded([example.window.types for example in batch], 0))
    acts, *others = (part.log_softmax(1) for part in scores.flatten(0, 1).split(OUTPUTS, 1))
    either = acts[:, [list(Act).index(act) for act in (Act.NOTHING, Act.OTHER)]].logsumexp(1, True)
    outputs = [torch.cat([acts, either], 1), *others]
    losses = [
        weight * nn.functional.nll_loss(output, wanted, reduction="sum")
        for weight, output, wanted in zip(_WEIGHTS, outputs, labels.unbind(1), strict=True)
    ]
    return torch.stack(losses).sum() / _BATCH_TOKENS


def main() -> None:
    parser = argparse.ArgumentParser(description="Fine-tune the tagger.")
    parser.add_argument("prompts", type=Path, help="Arena-Hard v2.0's prompts, as a JSON list")
    parser.add_argument("--epochs", type=int, default=6)
    arguments = parser.parse_args()
    torch.manual_seed(_SEED)
    chance, model = random.Random(_SEED), Model()
    windowing = Windowing(model.tokenizer)
    turns = [turn for turn in labelled_turns() if not is_left_out(turn, real=False)]
    prompts = [each for each in real_prompts(arguments.prompts) if not is_left_out(each, real=True)]
    varier = Varier(turns, prompts, chance)
    print(f"Training on {len(turns)} turns and {len(prompts)} real prompts", flush=True)

    trained = [weight for weight in model.weights.values() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=0.01, fused=True)
    for epoch in range(arguments.epochs):
        examples = [e for turn in varier.epoch() for e in examples_of(windowing, turn, real=False)]
        examples += [
            example
            for prompt in prompts
            for example in examples_of(windowing, varier.in_another_thread(prompt), real=True)
            if chance.random() < _REAL_SHARE
        ]
        batches, total = _batches(examples, chance), 0.0
        for step, batch in enumerate(batches, 1):
            done = (epoch + step / len(batches)) / arguments.epochs
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(done / _WARM_UP, 1 - done)
            optimiser.zero_grad()
            loss = _loss(model, batch)
            loss.backward()
            nn.utils.clip_grad_norm_(trained, 1)
            optimiser.step()
            total += loss.item()
        print(f"Epoch {epoch + 1}: loss {total / len(batches):.3f}", flush=True)
    model.save(MODEL_FOLDER)
    print(report(arguments.prompts))


if __name__ == "__main__":
    main()

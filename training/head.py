"""The head: a small bidirectional LSTM over the encoder's states."""

import torch
from torch import Tensor, nn

from app.providers.local.tagger import features
from app.providers.local.tagger.labels import Act, Mark, Topic

# The scores of a word's act, of its opening a clause, of its topic and of its mark.
OUTPUTS = {"acts": len(Act), "opens": 2, "topics": len(Topic), "marks": len(Mark)}

_WIDTH = 192
_HIDDEN = 112
_HASH_WIDTH = 24


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.drop = nn.Dropout(0.3)
        self.project = nn.Linear(features.STATE_SIZE, _WIDTH)
        self.embed = nn.Embedding(features.HASH_BUCKETS, _HASH_WIDTH)
        nn.init.normal_(self.embed.weight, std=0.1)
        inputs = _WIDTH + 2 * _HASH_WIDTH + features.SHAPES
        self.lstm = nn.LSTM(inputs, _HIDDEN, 2, batch_first=True, bidirectional=True, dropout=0.3)
        self.score = nn.Linear(2 * _HIDDEN + _WIDTH, sum(OUTPUTS.values()))

    def forward(self, states: Tensor, hashes: Tensor, shapes: Tensor) -> tuple[Tensor, ...]:
        projected = nn.functional.gelu(self.project(self.drop(1.5 * states)))
        words = self.drop(torch.cat([projected, self.embed(hashes).flatten(2)], 2))
        read, _ = self.lstm(torch.cat([words, shapes], 2))
        scores = self.score(self.drop(torch.cat([read, projected], 2)))
        return tuple(part.log_softmax(2) for part in scores.split(list(OUTPUTS.values()), 2))

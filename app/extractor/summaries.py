"""Extractive summaries: the sentences that best cover a conversation, in their own order."""

import math
from collections import Counter
from collections.abc import Sequence

from app.extractor.protocols import Turn
from app.text.cleaning import clip, one_line
from app.text.splitting import sentences
from app.text.terms import terms

_SENTENCE_CHARS = 300
_EPISODE_SENTENCES = 4
_COMPACTION_SENTENCES = 24


def rolling_summary(turns: Sequence[Turn], previous: str | None) -> str:
    return " ".join(_summary(turns, sentences(previous or ""), _EPISODE_SENTENCES))


def compaction_summary(turns: Sequence[Turn], previous: str | None) -> str:
    return "\n".join(_summary(turns, (previous or "").splitlines(), _COMPACTION_SENTENCES))


def _summary(turns: Sequence[Turn], earlier: list[str], count: int) -> list[str]:
    """Earlier sentences keep a quarter of the room, and whatever the new ones leave."""
    said = [(turn, sentence) for turn in turns for sentence in sentences(turn.text)]
    picked = _best(
        [sentence for _, sentence in said],
        [(1.0 if turn.role == "user" else 0.5) for turn, _ in said],
        count - min(len(earlier), count // 4),
    )
    kept = _best(earlier, [1.0] * len(earlier), count - len(picked))
    return [earlier[i] for i in kept] + [_line(*said[i]) for i in picked]


def _line(turn: Turn, sentence: str) -> str:
    text = clip(one_line(sentence), _SENTENCE_CHARS)
    return f"{one_line(turn.speaker)}: {text}{'' if text[-1:] in '.!?…。！？' else '.'}"


def _best(candidates: list[str], weights: list[float], count: int) -> list[int]:
    """Greedy cover: each pick is worth the frequent terms that no earlier pick had."""
    words = [frozenset(terms(sentence[:_SENTENCE_CHARS])) for sentence in candidates]
    frequency = Counter(term for bag in words for term in bag)
    worth = {term: 1 + math.log(times) for term, times in frequency.items()}

    def score(i: int) -> float:
        asked = 0.5 if candidates[i].endswith("?") else 1.0
        total = math.fsum(worth[term] for term in words[i])
        return weights[i] * asked * total / math.sqrt(len(words[i]) + 4)

    # Only the strongest are compared again after each pick, which bounds the work.
    pool = sorted(range(len(candidates)), key=score, reverse=True)[: count * 8]
    picked: list[int] = []
    while pool and len(picked) < count:
        best = max(pool, key=score)
        if picked and score(best) == 0:
            break
        picked.append(best)
        pool.remove(best)
        worth.update(dict.fromkeys(words[best], 0.0))
    return sorted(picked)

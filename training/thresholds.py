"""The tagger's precision and recall at each threshold, on the turns that training left out.

uv run python -m training.thresholds PROMPTS.json
"""

import sys
from itertools import accumulate
from pathlib import Path

from app.extractor.tagger.labels import Act
from app.extractor.tagger.tagging import Clause, Tagger
from benchmarks.results import table
from training.turns import LabelledTurn, is_left_out, labelled_turns, real_prompts

_THRESHOLDS = (0.5, 0.8, 0.9, 0.95, 0.98)
_ACTS = [act for act in Act if act not in (Act.NOTHING, Act.OTHER)]


def _is_labelled(turn: LabelledTurn, clause: Clause) -> bool:
    ends = accumulate(len(piece.text) for piece in turn.pieces)
    return any(
        piece.act is clause.act and end - len(piece.text) < clause.end and clause.start < end
        for piece, end in zip(turn.pieces, ends, strict=True)
    )


def report(prompts: Path) -> str:
    """Precision is of clauses, and recall of the turns that have such a clause."""
    turns = [turn for turn in labelled_turns() if is_left_out(turn, real=False)]
    real = [prompt for prompt in real_prompts(prompts) if is_left_out(prompt, real=True)]
    tagger = Tagger()
    found = [(t, c) for t in (*turns, *real) for c in tagger.tag(t.text, t.preceding).clauses]

    def cell(act: Act, least: float) -> str:
        taken = [(t, c) for t, c in found if c.act is act and c.certainty >= least]
        right = [turn for turn, clause in taken if _is_labelled(turn, clause)]
        wanted = [turn for turn in turns if any(piece.act is act for piece in turn.pieces)]
        return f"{len(right) / max(len(taken), 1):.2f}, {len(set(right)) / len(wanted):.2f}"

    rows: list[list[object]] = [[act, *(cell(act, each) for each in _THRESHOLDS)] for act in _ACTS]
    wrong = [clause.worth for turn, clause in found if turn in real]
    rows.append([f"Clauses in {len(real)} real prompts"])
    rows[-1] += [sum(worth >= least for worth in wrong) for least in _THRESHOLDS]
    return table(["Precision, recall", *map(str, _THRESHOLDS)], rows)


if __name__ == "__main__":
    print(report(Path(sys.argv[1])))

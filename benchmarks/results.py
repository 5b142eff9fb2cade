"""What a run measured of each system, as a table and a plot."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

from benchmarks.conversations import Question
from benchmarks.server import percentile

DEPTHS = (5, 10, 20)


@dataclass
class Result:
    name: str
    # For each question, in order: the turns returned, best first.
    rankings: list[list[str]] = field(default_factory=list)
    # And those that fit in 1,500 tokens.
    within_budget: list[list[str]] = field(default_factory=list)
    recall_ms: list[float] = field(default_factory=list)
    append_ms: list[float] = field(default_factory=list)
    messages_per_second: float | None = None
    peak_mb: float | None = None

    def recall_at(
        self, depth: int, questions: Sequence[Question], category: str | None = None
    ) -> float | None:
        pairs = zip(questions, self.rankings, strict=True)
        shares = [q.share_in(turns[:depth]) for q, turns in pairs if category in (None, q.category)]
        return mean(shares) if shares else None


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3f}" if value <= 1 else f"{value:,.{0 if value >= 100 else 1}f}"
        return "-" if value is None else str(value)

    lines = [header, ["---"] * len(header), *([cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def report(results: Sequence[Result], questions: Sequence[Question]) -> str:
    overall = table(
        [
            "System",
            "@5",
            "@10",
            "@20",
            "In 1,500 tokens",
            "p50 ms",
            "p95 ms",
            "Append p50 ms",
            "Import /s",
            "Peak MB",
        ],
        [
            [
                r.name,
                *(r.recall_at(depth, questions) for depth in DEPTHS),
                mean(
                    q.share_in(turns) for q, turns in zip(questions, r.within_budget, strict=True)
                ),
                *(percentile(r.recall_ms, share) if r.recall_ms else None for share in (50, 95)),
                percentile(r.append_ms, 50) if r.append_ms else None,
                r.messages_per_second,
                r.peak_mb,
            ]
            for r in results
        ],
    )
    categories = sorted({question.category for question in questions})
    by_category = table(
        ["System", *(f"{name} @5 / @10 / @20" for name in categories)],
        [[r.name, *(_depths(r, questions, category) for category in categories)] for r in results],
    )
    return f"Evidence recall over {len(questions)} questions\n\n{overall}\n{by_category}"


def _depths(result: Result, questions: Sequence[Question], category: str) -> str:
    shares = (result.recall_at(depth, questions, category) for depth in DEPTHS)
    return " / ".join("-" if share is None else f"{share:.2f}" for share in shares)


def plot(results: Sequence[Result], questions: Sequence[Question], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 3.4), layout="constrained")
    quality, speed = figure.subplots(1, 2, sharey=True)
    names = [result.name for result in results]
    colours = ["#1f6feb" if name.startswith("Memshelf") else "#9aa4af" for name in names]
    shares = [result.recall_at(10, questions) or 0 for result in results]
    quality.bar_label(quality.barh(names, shares, color=colours), fmt="%.3f", padding=3)
    quality.set(xlim=(0, 1), title="Evidence recall@10")
    quality.invert_yaxis()
    times = {r.name: percentile(r.recall_ms, 50) for r in results if r.recall_ms}
    bars = speed.barh(
        list(times), list(times.values()), color=[colours[names.index(n)] for n in times]
    )
    speed.bar_label(bars, fmt="%.0f", padding=3)
    speed.set(xscale="log", xlim=(1, 3 * max(times.values())), title="Recall p50 (ms)")
    figure.savefig(path, dpi=110)

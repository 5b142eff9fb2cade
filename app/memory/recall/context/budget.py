"""Keeps count of the tokens that a block's lines take."""

import math
from collections.abc import Sequence

from app.text.tokens import count_tokens


class Budget:
    """Counts of single lines add up to no less than the count of the block that they make."""

    def __init__(self, tokens: float) -> None:
        self.left = tokens
        self._paid: set[str] = set()
        self._costs: dict[str, int] = {}

    def _cost(self, line: str) -> int:
        if line not in self._costs:
            self._costs[line] = count_tokens("\n" + line)
        return self._costs[line]

    def may_fit(self, lines: Sequence[str], most: float) -> bool:
        """No token stands for more than four characters, which spares most of the counting."""
        return sum(map(len, lines)) <= 4 * min(most, self.left)

    def buy(self, lines: Sequence[str], headings: Sequence[str], most: float = math.inf) -> bool:
        """Each heading is paid for once, with the blank line before it."""
        if (most := min(most, self.left)) == math.inf:
            return True
        if not self.may_fit(lines, most):
            return False
        cost = sum(map(self._cost, [*lines, *("\n" + h for h in set(headings) - self._paid)]))
        if cost > most:
            return False
        self.left -= cost
        self._paid.update(headings)
        return True


def as_text(intro: str, sections: Sequence[Sequence[str]]) -> str:
    return "\n\n".join(map("\n".join, [[intro], *sections])) if sections else ""

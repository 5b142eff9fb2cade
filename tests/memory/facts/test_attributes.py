import pytest

from app.memory.facts.attributes import meaning


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("the Beatles", "beatles", True),
        ("two kids", "2 kid", True),
        ("São Paulo", "sao paulo", True),
        ("C++", "C#", False),
        ("A+", "A-", False),
        ("1.5 mg", "15 mg", False),
        ("Andy", "Andie", False),
    ],
)
def test_which_values_are_the_same(a, b, same):
    assert (meaning("likes", a).key == meaning("likes", b).key) == same

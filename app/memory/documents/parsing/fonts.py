"""What a font's name says about it."""

import re

_MONOSPACED = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|code(?:pro|\b)|nimbusmon|"
    r"(?:cm|cms|cmsl|cmi|sf|ec|lm|tx|t1x)tt",
    re.IGNORECASE,
)
_BOLD = re.compile(
    r"bold|black|heavy|demi|-medi(?!um)|(?:cm|sf|ec|cmss)bx|cmb\d|sfsx", re.IGNORECASE
)


def is_monospaced(name: str) -> bool:
    return bool(_MONOSPACED.search(name))


def is_bold(name: str) -> bool:
    return bool(_BOLD.search(name))

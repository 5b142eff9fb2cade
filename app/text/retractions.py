"""The English words with which people take back, or put right, what they have just said."""

import re

_OOPS = r"(?:oh|ah|ag|ugh|no|nope|wait|oops|sorry|actually|hang on)\W+"

# All of a turn. With anything more in it, "forget that" is about the task.
FORGETS = re.compile(
    rf"\W*(?:{_OOPS})*(?:please )?(?:(?:forget|(?:do not|don['’]?t) (?:remember|save|store))"
    r" (?:that|what i (?:just )?(?:said|told you))|i never said that"
    r"|that(?:['’]?s| is| was)(?: not|n['’]?t) true)(?:,? please)?\W*",
    re.IGNORECASE,
)
# What follows it is denied.
DENIES = re.compile(
    r"\b(?:i never said|i did(?: not|n['’]?t) say|forget (?:that|what i said about))"
    r" (?=(?:that )?(?:i|im|my)\b)(?!.{0,80}(?:\bnot\b|n['’]t))",
    re.IGNORECASE,
)
CORRECTS = re.compile(
    r"\b(?:i meant|typo|misread|autocorrect|correction|scratch that|beg your pardon|misspoke"
    r"|fat (?:thumb|finger)s|mixed (?:them|it|that) up)\b"
    rf"|^\*\w|^\W*(?:{_OOPS}){{2}}"
    r"|^\W*(?:sorry|oops|(?:ah|my) mistake|hang on)\W+(?:it|is|he|she|that|make that|\S*\d"
    r"|(?:the )?(?:bottle|box|label))",
    re.IGNORECASE,
)

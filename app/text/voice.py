"""Finds the stretches of a user's turn that its layout or its framing shows not to be their own
sincere words: pasted, quoted, handed over to be worked on, supposed, or make-believe."""

import re
from collections.abc import Iterable

Stretch = tuple[int, int]

_FLAGS = re.IGNORECASE | re.MULTILINE
_SET_OFF = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|\"\"\".*?(?:\"\"\"|\Z)|`[^`\n]{1,300}`"
    r"|^[ \t]*>[^\n]*"
    # A line of a transcript, of a log or of one of our summaries.
    r"|(?:^|(?<=[.!?…] ))(?:user|assistant|system): [^\n]*"
    r"|^[ \t]*\[[^\]\n]{1,60}\](?::| [\w ]{1,30}:)[^\n]*"
    r"|(?<!\S)- \[\d{4}-\d\d-\d\d\] [^\n]*",
    _FLAGS | re.DOTALL,
)
_TAG = re.compile(r"<(/?)([a-z][\w-]{0,40})(?: [^<>\n]{0,200})?>", re.IGNORECASE)
# Tags in which apps wrap what the user typed.
_OWN_TAGS = re.compile(r"user|query|question|prompt|human", re.IGNORECASE)
# These are the user's too, but only if the turn has nothing else: beside it they are pasted.
_ENVELOPES = re.compile(r"message|msg|chat|turn|input|text|utterance|content|speech", re.IGNORECASE)
_MENTION = re.compile(r"<[@#!][^<>\n]{1,80}>")
# A name in quotation marks is the user's to give. Three words or more are someone's speech.
_QUOTED = re.compile(
    r'(?<![\d\w])"(?=\S)(?:[^"\s]{1,100}\s{1,4}){2}[^"]{1,5000}"|“(?:[^”“\s]{1,100}\s{1,4}){2}[^”“]{1,5000}”'
    r"|„(?:[^„“”\s]{1,100}\s{1,4}){2}[^„“”]{1,5000}[“”]|「[^「」]{8,5000}」"
    r"|«[^«»]{1,5000}»|(?<![\w'])['‘](?:I|[Mm]y|[Ww]e)\b[^\n]{8,400}?['’](?!\w)"
)
_SPEAKER_LINE = re.compile(
    r"^(?P<name>[A-Z][a-z]{1,20}(?: [A-Z]\w{0,20})?): (?=[^\n]{0,200}\b(?:I|[Mm]y|[Ww]e)\b)[^\n]*",
    re.MULTILINE,
)
_NOT_SPEAKERS = re.compile(
    r"Context|Background|Note|Update|Question|Goal|Problem|Also|Edit|Job|Home|Health|Diet|Family|Work"
)
_LETTER = re.compile(
    r"(?:^(?:from|subject|to|sent): |(?:^|(?<=[:?] ))(?:dear|hi|hello|hey) [\w .'-]{1,40},[ \t]*$"
    r"|^dear \w)",
    _FLAGS,
)
_SIGN_OFF = re.compile(
    r"^(?:best|regards|(?:kind|best|warm) \w+|thanks|thank you|cheers|love|sincerely"
    r"|yours\b[\w ]{0,12}),?[ \t]*\n?[\w .'-]{1,40}$",
    _FLAGS,
)

_WORK = (
    r"translat\w+|summari[sz]e|tl;?dr|proof ?read|re-?(?:write|word|phrase)|paraphrase|edit|shorten"
    r"|polish|critique|grade|spell ?check|how (?:do|would|to) (?:you |i )?say|ways? to say"
    r"|(?:fix|check|correct|improve) (?:the |my )?(?:grammar|spelling|english|wording)"
    r"|(?:reply|respond|answer) to|(?:wrote|writes|said|says|texted|posted|emailed|replied|sent)"
    r"(?: me| us)?(?: this)?(?= ?:)"
    r"|(?:this|the following|these|the below|(?:here|below)(?:'s| is) (?:an?|the|my))(?: [\w']+)? "
    r"(?:e-?mail|letter|text|message|essay|abstract|review|post|paragraph|sentence|article|story|poem"
    r"|draft|bio|transcript|comment|passage|excerpt|speech|paper|ticket|complaint|note|dm|tweet)s?"
)
# An instruction, and then the text that it is about.
_HANDED_OVER = re.compile(
    rf"\b(?:{_WORK})\b[^:\n]{{0,100}}?(?:(?<!\d):(?!//)|\n)\s*", re.IGNORECASE
)
_TRANSLATE = re.compile(
    r"(?:^|(?<=[.!?] ))(?:please |pls |can you )?translate\b(?: this)?(?: (?:in)?to \w+)?[.,]? ",
    _FLAGS,
)
# The text, and then the instruction.
_HANDED_BEFORE = re.compile(
    rf"\n[^\n]{{0,40}}\b(?:(?:{_WORK}) (?:this|that|it)\b|the above\b"
    rf"|text above\b)[^\n:]{{0,100}}\Z",
    re.IGNORECASE,
)
# After a paste, a last paragraph that opens like this is the user again.
_ASIDE = re.compile(
    r"\n(?=(?:btw|by the way|also|anyway|unrelated|for context|fyi)\b[^\n]*\Z)", re.IGNORECASE
)
_IN_EARNEST = re.compile(r"\b(?:out of character|ooc|in real life|irl)\b", re.IGNORECASE)
_SUPPOSED = re.compile(
    r"\b(?:what if|imagine|suppose|supposing|hypothetically|assuming|let['’]?s say|i wish|if only"
    r"|in (?:my|a) dream|i dream(?:t|ed))\b[^.!?\n]*",
    re.IGNORECASE,
)

_GAME_BEGINS = re.compile(
    r"\b(?:(?:let['’]?s|can we|we['’]ll|wanna|want to|time to|start an?|do an?)(?: \w+){0,2} "
    r"(?:role[- ]?play|rp|pretend)"
    r"|(?:^|(?<=[.!?,] ))(?:please )?(?:role[- ]?play|pretend)|(?<!of )in character"
    r"|let['’]?s play (?:a game|d&d|dnd|make-believe|an? \w+ (?:game|adventure))"
    r"|i(?:['’]?ll| will) (?:play|be|answer as) (?:an?|the|some) (?!little|bit|lot|day|week"
    r"|few)\w+[^.\n]{0,40}\byou"
    r"|you(?:['’]re| are| be| play|['’]ll be) (?:an?|the|my) [^.\n]{1,50}\bi(?:['’]?m| am"
    r"|['’]?ll be|['’]?ll play| play) (?:an?|the|your)"
    r"|(?:be|you['’]re|you are) (?:the|my) (?:dm|dungeon master|game master))\b",
    _FLAGS,
)
# A performance that the turn announces. It does not outlast the turn.
_PERFORMANCE = re.compile(
    r"\b(?:rehears\w+|(?:do|doing) (?:a|the) voice|my (?:lines|monologue|character)|skit"
    r"|audition piece"
    r"|(?:you|u) (?:be|play) (?:an?|the|my))\b[^.!?\n]{0,100}[.!?\n]\W{0,9}(?=(?:\w+\W+)?(?:i am"
    r"|i['’]?m|my name) )",
    re.IGNORECASE,
)
_GAME_ENDS = re.compile(
    r"\b(?:out of character|ooc|break(?:ing)? character|back to (?:reality|real life|normal|work"
    r"|me)"
    r"|in real life|irl|for real|real (?:question|me|talk|life)|serious(?:ly| question)|game over"
    r"|end scene"
    r"|(?:stop|end|done with|enough(?: of)?|pause|quit) (?:the |this |that )?(?:game"
    r"|role[- ]?play\w*|pretend\w*|playing|scene|practi[cs]\w+))\b"
    r"|\A\W*(?:(?:ok|okay|right|alright|lol|ha(?:ha)*)\W+){0,3}(?:enough|stop|anyway|btw"
    r"|unrelated|thanks|thank you|that was|that['’]?s enough|lol|haha)\b"
    r"|\A\W*ok(?:ay)?\b",
    re.IGNORECASE,
)


def framed_spans(text: str) -> list[Stretch]:
    """What the turn itself marks as someone else's, or as not meant."""
    spans = [match.span() for pattern in (_SET_OFF, _QUOTED) for match in pattern.finditer(text)]
    spans += [*_tagged(text), *(match.span() for match in _MENTION.finditer(text))]
    rest = blanked(text, spans, filler="\0")
    spans += [match.span() for match in _SUPPOSED.finditer(rest)]
    lines = [m for m in _SPEAKER_LINE.finditer(rest) if not _NOT_SPEAKERS.fullmatch(m["name"])]
    if len(lines) > 1:
        spans += [match.span() for match in lines]
    aside = _ASIDE.search(rest, max(0, len(rest) - 1000))
    end = aside.start() if aside else len(rest)
    for pattern in (_HANDED_OVER, _TRANSLATE):
        # If the text was set off, by quotation marks or the like, it ends where they do.
        handed = (m for m in pattern.finditer(rest, 0, end) if not rest.startswith("\0", m.end()))
        if match := next(handed, None):
            spans.append((match.end(), end))
    if match := _HANDED_BEFORE.search(rest, max(0, len(rest) - 300)):
        spans.append((0, match.start()))
    letter = _LETTER.search(rest)
    # A message that is a letter from its first word may be one to the assistant.
    if letter and (letter.start() or (_SIGN_OFF.search(rest) and not _greets_us(letter[0]))):
        spans.append((letter.start(), end))
    return merged(spans)


def back_at(text: str) -> int:
    """Where the writer says that they speak for themselves again, or else the text's end."""
    back = _ASIDE.search(text, max(0, len(text) - 1000)) or _IN_EARNEST.search(text)
    return back.start() if back else len(text)


def _greets_us(greeting: str) -> bool:
    return bool(
        re.search(r"\b(?:there|again|assistant|ai|bot|claude|chatgpt|gemini)\b", greeting, re.I)
    )


def _tagged(text: str) -> list[Stretch]:
    """Each element, but of one that wraps the user's words only its tags."""
    opened: dict[str, re.Match[str]] = {}
    elements = []
    for tag in _TAG.finditer(text):
        closing, name = tag[1], tag[2].lower()
        if not closing:
            opened.setdefault(name, tag)
        elif name in opened:
            elements.append((opened.pop(name), tag))
    stands_alone = not blanked(text, [(a.start(), b.end()) for a, b in elements]).strip()
    envelopes = [first for first, _ in elements if _ENVELOPES.search(first[2])]
    # Several messages from different senders are a transcript.
    is_own = stands_alone and len({first[0] for first in envelopes if " " in first[0]}) <= 1
    spans: list[Stretch] = []
    for first, last in elements:
        wraps = _OWN_TAGS.match(first[2]) or (is_own and _ENVELOPES.search(first[2]))
        spans += [first.span(), last.span()] if wraps else [(first.start(), last.end())]
    return spans


def make_believe(text: str, playing: bool) -> tuple[list[Stretch], bool]:
    """The part of a turn that is inside a game, and whether the game goes on after the turn."""
    if begins := _GAME_BEGINS.search(text):
        return [(0 if playing else begins.start(), len(text))], True
    if not playing:
        staged = _PERFORMANCE.search(text)
        return [(staged.end(), len(text))] if staged else [], False
    ends = _GAME_ENDS.search(text)
    return [(0, ends.start() if ends else len(text))], ends is None


def merged(spans: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def blanked(text: str, spans: Iterable[Stretch], filler: str = "\n") -> str:
    """The text without those stretches. What is left keeps its place."""
    pieces, at = [], 0
    for start, end in merged(spans):
        pieces += [text[at:start], filler * (end - start)]
        at = end
    return "".join([*pieces, text[at:]])

"""Picks from an exchange the words that a later session needs. The rules read English."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from app.server.hooks.handover.exchanges import Exchange
from app.text.change_words import tells_of_failure, tells_of_undoing
from app.text.cleaning import clip
from app.text.phrases import any_phrase
from app.text.pleasantries import is_pleasantry
from app.text.splitting import sentences


class Kind(Enum):
    UNFINISHED = auto()
    CONVENTION = auto()
    REVERTED = auto()
    DECISION = auto()
    COMMAND = auto()


@dataclass(frozen=True, eq=False)
class Entry:
    kind: Kind
    exchange: Exchange
    text: str
    # Whether its wording leaves no doubt of its kind. These get room first.
    is_sure: bool = True


_RULE = any_phrase(r"""
    from (?:now|here), going forward, in future, (?:new|house|team|our|the) (?:rule|convention),
    (?:in|for) (?:this|our) (?:repo\w*|project|codebase|team), (?:let['’]?s|please) stop,
    stop \w+ing, no more, anywhere, like the rest,
    we (?:only|don['’]?t|do not) (?:use|do|put|allow),
    (?<!i )(?<!re |'s )(?:always|never) (?!\w+ed\b|mind|the|been|almost|was|had|took|got)\w+,
    (?:is|are) always \w+(?=[,.]| \w+[,.]), (?:don['’]?t|do not) ever,
    (?:any|every)(?:thing)?\b[^,.]*\b(?:go(?:es)? (?:through|in)|must|needs?|gets?|has to),
    i (?:like|want|prefer)\b[^,.]*\b(?:every|all),
""")
_MAYBE_RULE = any_phrase(r"""
    i (?:prefer|hate), we (?:use|keep|prefer|write|put), put them in, (?:goes|go|belongs?) in,
    (?<!i )(?:don['’]?t|do not) (?:go|use|put|add|commit|touch|edit|write),
""")
# A short refusal that is only about the step in hand.
_ONE_OFF = re.compile(
    r"(?=.{0,80}$).*\b(?:first|(?:for|right|just) now|this time|the other|not yet|later|skip)\b",
    re.I,
)
_CHOICE = any_phrase(r"""
    (?:going|went) with, chose, decided, opted, picked, settled on, which avoids, no \w+ library,
    (?:i|we) (?:used|use|kept|put|made|left)\b.*\b(?:because|since|rather than), is now [\w-]+-only,
""")
_MAYBE_CHOICE = any_phrase(r"i(?:['’]d| would) (?:take|use|go), i suggest")
_OPEN = any_phrase(r"""
    (?:not|n['’]t|never) (?:been )?(?:\w+ ){0,3}yet, still (?:to|needs?|missing|open|remains?),
    to ?do, (?:for )?next (?:time|steps?|session), remain(?:s|ing)? (?:to|open), remaining,
    pending,
    (?:is|are) (?:still )?missing, (?:not|n['’]t) (?:started|done|implemented|finished|wired|built),
    haven['’]t (?:\w+ )?(?:added|written|done|touched|implemented|run), unfinished, unmerged,
    uncommitted, left (?:to|for later|off|open),
    (?<!longer )wait(?:s|ing) (?:for|on), blocked, follow-?ups?,
    outstanding, in progress, half[- ]done, wip,
""")
_OPEN_HEADING = re.compile(r"started|open|left|next|later", re.IGNORECASE)
_NEWS = any_phrase(r"turns? out, discovered, can['’]?t be, cannot, cant, not permitted, are out")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_PASTED = re.compile(
    r"^(?:\s|>|\W*\d\d[:-]|Traceback|\S*(?:Error|Exception|Warning)\b|[A-Z]{3,}\b)"
)
_HEADING = re.compile(r"#+ +(.+)|\*\*([^*]+)\*\*:?$|(.{1,40}):$")
_MARKUP = re.compile(r"\*\*|^\s*(?:[-*•]|\d+\.) +")
_ASKED_CHARS = 70
_ENTRY_CHARS = 280
_RULE_WORDS = 4
_OPEN_WORDS = 6
_CELL = " | "


def entries_of(exchange: Exchange, *, is_last: bool) -> Iterator[Entry]:
    """The last exchange of all tells where work stopped, whatever its words."""
    points = _points(exchange.closing)
    left = [t for h, t in points if _OPEN.search(f"{h} {t}") or _OPEN_HEADING.match(h)]
    done = [text for _, text in points if text not in left and _CELL not in text]
    if is_last and points:
        yield Entry(
            Kind.UNFINISHED, exchange, f"Last said: {_joined([*done[:1], *left] if left else done)}"
        )
    elif len(" ".join(left).split()) >= _OPEN_WORDS:
        yield Entry(Kind.UNFINISHED, exchange, _joined(left), is_sure=False)
    yield from (e for e in _conventions(exchange) if len(e.text.split()) >= _RULE_WORDS)
    asked = f'On "{clip(" ".join(_own_sentences(exchange.prompt)), _ASKED_CHARS)}":'
    if undoing := _undoing(exchange)[-1:]:
        words = _joined([*undoing, *(text for text in done if text not in undoing)])
        yield Entry(Kind.REVERTED, exchange, f"{asked} {words}")
    elif done and is_news(exchange):
        yield Entry(Kind.DECISION, exchange, f"{asked} {_joined(done[:2])}")
    elif chosen := list(filter(_CHOICE.search, done)):
        yield Entry(
            Kind.DECISION,
            exchange,
            _joined([*(t for t in done[:2] if t not in chosen), *chosen][-3:]),
        )
    elif proposed := list(filter(_MAYBE_CHOICE.search, done)):
        yield Entry(
            Kind.DECISION, exchange, f"{asked} proposed: {_joined(proposed)}", is_sure=False
        )
    for question, answer in exchange.answers:
        if not is_pleasantry(answer.strip()):
            asking = [each for each in sentences(question) if each.endswith("?")] or [question]
            text = f'"{clip(asking[-1], _ASKED_CHARS)}" The user: {_joined([answer])}'
            yield Entry(Kind.DECISION, exchange, text, is_sure=False)


def is_news(exchange: Exchange) -> bool:
    """Whether the user came with something that overturns earlier work."""
    own = " ".join(each for each in _own_sentences(exchange.prompt) if not each.endswith("?"))
    return bool(_NEWS.search(own)) or tells_of_failure(own)


def _undoing(exchange: Exchange) -> list[str]:
    replies = filter(tells_of_undoing, exchange.replies)
    return [text for reply in replies for _, text in _points(reply) if tells_of_undoing(text)]


def _conventions(exchange: Exchange) -> Iterator[Entry]:
    """From the first sentence that lays one down, since its reason and its details follow."""
    for refusal in exchange.refusals:
        if _RULE.search(refusal) or not _ONE_OFF.match(refusal):
            yield Entry(Kind.CONVENTION, exchange, _joined(sentences(refusal)))
    own = [each for each in _own_sentences(exchange.prompt) if not each.endswith("?")]
    for wording in (_RULE, _MAYBE_RULE):
        if starts := [at for at, each in enumerate(own) if wording.search(each)]:
            yield Entry(
                Kind.CONVENTION, exchange, _joined(own[starts[0] :]), is_sure=wording is _RULE
            )
            return


def _own_sentences(text: str) -> list[str]:
    """Without code, logs and pleasantries. A paste mostly follows the first paragraph."""
    first, *rest = _CODE.sub("", text).split("\n")
    lines = [first, *(line for line in rest if not _PASTED.match(line) and _is_prose(line))]
    return [each for line in lines for each in sentences(line) if not is_pleasantry(each)]


def _is_prose(line: str) -> bool:
    words = line.split()
    return sum(word.strip(".,;:!?'\"").isalpha() for word in words) > 0.8 * len(words)


def _points(reply: str) -> list[tuple[str, str]]:
    """Its sentences, items and table rows, each with the heading that it stands under."""
    found, heading = [], ""
    lines = [line.strip() for line in _CODE.sub("", reply).split("\n")]
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if title := _HEADING.fullmatch(line):
            heading = next(filter(None, title.groups()))
        elif not line.startswith("|"):
            said = sentences(_MARKUP.sub("", line))
            found += [
                (heading, s) for s in said if not (is_pleasantry(s) or s.endswith(("?", "!")))
            ]
        elif "--" not in line + following:  # neither a table's head nor the rule under it
            found.append((heading, _CELL.join(cell.strip() for cell in line.strip("|").split("|"))))
    return found


def _joined(parts: Sequence[str]) -> str:
    """As many whole parts as fit."""
    text = ""
    for part in parts:
        longer = f"{text}{'' if text[-1:] in '.!?:' else ';'} {' '.join(part.split())}".strip()
        if text and len(longer) > _ENTRY_CHARS:
            break
        text = longer
    return clip(text, _ENTRY_CHARS)

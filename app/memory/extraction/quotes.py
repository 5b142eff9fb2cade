"""Finds a proposal's quote among the user's own words."""

import re
from collections.abc import Sequence

from app.extractor.protocols import Proposal
from app.memory.extraction.rejections import Reason, Rejected
from app.memory.extraction.utterances import Utterance
from app.memory.extraction.window import Window, words_of
from app.text.languages import is_english
from app.text.mood import is_asserted
from app.text.predicates import REQUEST
from app.text.voice import Stretch

_OWNED = re.compile(r"\b(?:my|our) (\w+(?: (?-i:[A-Z\d])\w*){0,2})", re.IGNORECASE)
_NEGATION = re.compile(
    r"\b(?:not|never|no|dont|doesnt|cant|isnt|dislikes?|hates?)\b|n['’]t\b", re.IGNORECASE
)


def find_quote(proposal: Proposal, window: Window) -> tuple[Utterance, re.Match[str]]:
    # The turn that the model named is only a hint.
    sources = sorted(window.own_words, key=lambda source: source.number != proposal.turn)
    words = proposal.quote[:2000].strip(' "“”.,!…').split()
    pattern = re.compile(re.sub("['’]", "['’]", r"\s+".join(map(re.escape, words))), re.IGNORECASE)
    reason: Reason = "quoteNotInSource"
    texts = [(source, window.own_words[source]) for source in sources]
    texts += [] if proposal.from_rules else window.own_documents.items()
    for source, text in texts if words else ():
        for match in pattern.finditer(text):
            if match[0] != source.text[match.start() : match.end()]:  # it spans something pasted
                continue
            if (
                proposal.from_rules
                or text != window.own_words[source]
                or _is_meant(proposal, match)
            ):
                return source, match
            reason = "notAsserted"
    if (
        reason == "quoteNotInSource"
        and words
        and any(pattern.search(source.text) for source in sources)
    ):
        reason = "notOwnWords"
    for source in sources if reason != "notAsserted" else ():
        if sentence := _sentence_stating(
            proposal, window.own_words[source], window.notable.get(source.number, ())
        ):
            return source, sentence
    raise Rejected(reason)


def _is_meant(proposal: Proposal, quote: re.Match[str]) -> bool:
    """A question may take something for granted: "should I take my metformin with food?". In
    another language than English, the model's reading has to do."""
    owned = {word for phrase in _OWNED.findall(quote[0]) for word in words_of(phrase)}
    return (
        proposal.predicate == REQUEST
        or is_asserted(quote.string, *quote.span())
        or not owned.isdisjoint(words_of(proposal.object))
        or not is_english(quote.string)
    )


def _sentence_stating(
    proposal: Proposal, own: str, notable: Sequence[Stretch]
) -> re.Match[str] | None:
    """For a model that misquotes: a statement with the whole value, and a sign of the predicate."""
    value, predicate = set(words_of(proposal.object, query=True)), set(words_of(proposal.predicate))
    negative = bool(_NEGATION.search(f"{proposal.predicate} {proposal.object}"))
    if not value or proposal.kind == "end":
        return None
    for sentence in re.finditer(r"[^\s.!?](?:[^.!?\n]|[.](?=\S))*", own):
        words = set(words_of(sentence[0]))
        if (
            value <= words
            and negative == bool(_NEGATION.search(sentence[0]))
            and is_asserted(own, *sentence.span())
        ):
            tagged = any(value <= set(words_of(own[start:end])) for start, end in notable)
            if predicate & words or (tagged and (not predicate or proposal.predicate == REQUEST)):
                return sentence
    return None

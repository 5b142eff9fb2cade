"""The English words with which people tell that something is no longer as it was."""

from app.text.phrases import any_phrase, phrase_test

# Hardly said of anything but a change, a correction or an outcome.
_CLEAR = phrase_test(r"""
    instead, no longer, any ?more, no more, after all, turn(?:s|ed) out, rather than, for good,
    from (?:now|here|next), in fact, actual+y, i meant, my mistake, wrong, correction,
    scratch that, mis(?:read|took|spoke|heard), (?:mixed|muddled) up, never ?mind, nvm,
    enough (?:of|with), cancel+(?:ed|ation), called? (?:\w+ )?off, (?:is|s|are) off, postponed,
    rescheduled, delayed, (?:put|pushed|brought) (?:\w+ ){0,3}(?:off|back|forward|to),
    fell through, scrapped, withdr[ae]wn?, moved, shifted, switch(?:ed|ing), swapped, changed,
    replaced, traded, upgraded, downgraded, renamed, migrated, ported, transferred, raised,
    lowered, bumped, upped, reduced, increased, decreased, extended,
    (?:went|gone|is|are|s) (?:up|down) to, t(?:aken|ook) (?:\w+ )?(?:over|off), handed, quit,
    stopped, dropped, ditched, g[ai]ven? (?:\w+ ){0,2}(?:up|away|back), sold, resigned, retired,
    laid off, broke up, split up, died, passed away, got rid, refund(?:ed)?, rejected, refused,
    declined, approved, accepted, resolved, fixed, solved, closed, settled,
    (?:real|root|true) (?:cause|fix|problem|reason), updated?:\W*\w+, updated? to,
""")
_FAILURE = phrase_test(r"""
    revert(?:ed|ing)?, roll(?:ed)? (?:\w+ )?back, und(?:id|one), backed (?:\w+ )?out,
    still (?:happening|happens|failing|fails|broken|crash\w+|seeing|getting|there|the same),
    made it worse, same (?:error|problem),
""")
_NO_USE = phrase_test(r"(?:did|does)(?: not|n['’]?t) (?:work|help|fix)")
_IF_NO_USE = phrase_test(r"if (?:it|that) (?:did|does)(?: not|n['’]?t)")
# How a coding agent says that earlier work is gone.
_UNDOING = any_phrase(r"""
    revert(?:ed|ing), roll(?:ed|ing) (?:\w+ ){0,3}back, und(?:id|one|oing),
    back(?:ed|ing)? (?:\w+ ){0,2}out, t(?:ook|aken|ake|aking) (?:\w+ ){0,3}out(?! of),
    (?:put|putting) (?:\w+ ){1,3}back, back to (?:what|how), no longer, uninstalled,
    (?:removed|dropped|deleted|replaced) (?:the|my) (?:[\w-]+ ){0,3}(?:i|from|earlier|we),
    (?:old|earlier|previous|first) (?:[\w-]+ ){1,4}(?:replaced|removed|dropped|gone|wrong),
    scrapp(?:ed|ing), abandon(?:ed|ing), ripp(?:ed|ing) (?:\w+ ){0,3}out,
    (?:not|n['’]t|never) (?:the|a) (?:real |right )?(?:cause|fix), wrong (?:guess|cause|fix|call),
""")
# Often said of news, and often not.
_FAINT = phrase_test(r"""
    now(?:adays)?, these days, since, new, old, back, again, finally, officially, already, just,
    left, only, btw, by the way, forget, stop, drop, ago, last (?:week|wk|month), yesterday,
    used to, got, until,
""")
_NARRATES = phrase_test(r"""
    \w{2,}[^e\W]ed, was, were, been, had, said, says, told, went, came, took, gave, made, won,
    lost, found,
""")
_FAINT_WEIGHT = 0.3
# Something that is still open, and the words in which it may end: a plan, a trouble, a request.
_OPEN_AND_ENDED = [
    (
        phrase_test(r"""
            book(?:ed|ing), trip, flights?, flying, holiday, vacation, cruise, tickets?, reserv\w+,
            appointment, scheduled, plann\w+, wedding, party, exam, visit\w*, order(?:ed)?,
            deadline,
        """),
        phrase_test(r"""
            cancel\w+, called? (?:\w+ )?off, (?:is|s|are) off, postponed, rescheduled, delayed,
            (?:put|pushed) (?:\w+ ){0,3}(?:off|back|to), fell through, refund\w*, scrapped,
            (?:deposit|money) back, not going, (?:moved|shifted) (?:\w+ ){0,3}to,
        """),
    ),
    (
        phrase_test(r"""
            broken?, leak\w*, fault\w*, bug, error, crash\w*, fail\w+, ticket, lost, missing,
            problem, flaky,
        """),
        phrase_test(r"fixed, (?:re)?solved, closed, repaired, replaced, found, works, sorted"),
    ),
    (
        phrase_test(r"appl(?:ied|ication), appeal\w*, interview, claim, results?, audition"),
        phrase_test(r"accepted, rejected, approved, declined, refused, passed, failed, won"),
    ),
]


def tells_of_change(text: str) -> float:
    """From 0, for a plain question or request, to 1."""
    if _CLEAR(text) or tells_of_failure(text):
        return 1.0
    return _FAINT_WEIGHT * (_FAINT(text) + _NARRATES(text))


def tells_of_failure(text: str) -> bool:
    """That something which was tried did not work, or was undone."""
    return _FAILURE(text) or (_NO_USE(text) and not _IF_NO_USE(text))


def tells_of_undoing(text: str) -> bool:
    return bool(_UNDOING.search(text))


def may_end(earlier: str, later: str) -> bool:
    """ "The airline cancelled" may end "we booked Lisbon", though they have no word in common."""
    return any(opens(earlier) and ends(later) for opens, ends in _OPEN_AND_ENDED)

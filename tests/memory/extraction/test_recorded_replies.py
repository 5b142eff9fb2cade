"""A history in Spanish, with the replies that a capable model wrote from our prompts alone.

A reply's `replaces` is kept as the facts' text, since their numbers belong to one prompt.
"""

import json
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks import histories
from benchmarks.histories import has_any, triple

HISTORY = Path(histories.__file__).with_name("data") / "histories/languages/spanish.json"
REPLIES = json.loads(Path(__file__).with_name("replies-in-spanish.json").read_text())
# The model saw the history's dates moved on by this much.
SHIFT = timedelta(days=3)


def replaying():
    digests = iter(REPLIES["digests"])
    verdicts = {(each["later"], each["earlier"]): each["verdict"] for each in REPLIES["verdicts"]}

    def rule(stage, body):
        if stage == "embed":
            return None
        data = json.loads(body["contents"][-1]["parts"][0]["text"].split("\n")[1])
        if stage == "judge":
            pairs = [(each["later"]["statement"], each["earlier"]["statement"]) for each in data]
            given = [verdicts.get(pair, "neither") for pair in pairs]
            return json.dumps(
                {"verdicts": [{"pair": n, "verdict": v} for n, v in enumerate(given)]}
            )
        reply, numbers = next(digests), {text: int(n) for n, text in data["knownFacts"].items()}
        facts = [
            fact | {"replaces": [numbers.get(text) for text in fact.get("replaces", ())]}
            for fact in reply["facts"]
        ]
        return json.dumps(reply | {"facts": facts})

    return rule


async def test_what_is_true_is_held_and_what_changed_or_was_not_theirs_is_not(gemini, model):
    history, model.rule = json.loads(HISTORY.read_text()), replaying()
    for thread in history["threads"]:
        messages = [
            each | {"createdAt": (datetime.fromisoformat(each["createdAt"]) + SHIFT).isoformat()}
            for each in thread["messages"]
        ]
        path = f"/v1/memory/working/threads/{await gemini.thread()}/messages/batch"
        await gemini.call("POST", path, {"messages": messages}, 201)
        assert await gemini.flush() == {"pending": 0, "failed": 0}
    facts = await gemini.facts(validAt=(datetime.fromisoformat(history["now"]) + SHIFT).isoformat())
    said = "\n".join(f"{triple(fact)} {fact['statement']}" for fact in facts)
    assert [each for each in history["trueNow"] if not has_any(said, each)] == []
    held = "\n".join(map(triple, facts))
    assert [each for each in history["notTrueNow"] if has_any(held, [each])] == []
    assert [each for e in await gemini.episodes(limit=20) for each in e["rejections"]] == []
    written = {fact["statement"] for reply in REPLIES["digests"] for fact in reply["facts"]}
    assert sum(fact["statement"] in written for fact in facts) >= 0.9 * len(facts)

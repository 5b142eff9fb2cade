"""Writes messages of any libraries as one library's prompt."""

from collections.abc import Sequence

from app.database.models.base import Json
from app.memory.messages.formats import FORMATS, FormatName, ParsedMessage
from app.memory.messages.formats.inner import Step

# For an API that wants the user to speak first, where the window starts later.
OPENING = Step("user", ["(The conversation goes on.)"])


def write(readings: Sequence[ParsedMessage], name: FormatName) -> tuple[list[Json], str | None]:
    """The messages, and the system prompt if the library takes that apart.

    A message that this library wrote comes back as it was, with its signatures and reasoning.
    """
    target = FORMATS[name]
    prompt: list[Json] = []
    system = []
    for reading in readings:
        if reading.role == "system" and target.system_apart:
            system.append(reading.text)
            continue
        written = [reading.original]
        if not reading.is_written_as(name):
            steps = (step.fitted(target.takes) for step in reading.steps if step.is_portable)
            written = [message for step in steps for message in target.write(step)]
        for message in written:
            if joined := prompt and target.join(prompt[-1], message):
                prompt[-1] = joined
            else:
                prompt.append(message)
    if target.opens_with_user and prompt and prompt[0]["role"] != "user":
        prompt[:0] = target.write(OPENING)
    return target.finish(prompt), "\n\n".join(system) or None

"""An OpenAI-style chat loop. The four statements marked "memory" are all that memory adds."""

import os
import sys
from typing import Any

from memshelf_client import Memshelf  # memory
from openai import OpenAI

memory = Memshelf()  # memory
client = OpenAI()
history: list[Any] = []
for text in map(str.strip, sys.stdin):
    system = "You are a helpful assistant.\n"
    system += memory.context("ana", "terminal", text)["context"]  # memory
    history.append({"role": "user", "content": text})
    reply = client.chat.completions.create(
        model=os.environ["CHAT_MODEL"], messages=[{"role": "system", "content": system}, *history]
    )
    history.append({"role": "assistant", "content": reply.choices[0].message.content})
    memory.record("ana", "terminal", history)  # memory
    print(history[-1]["content"])

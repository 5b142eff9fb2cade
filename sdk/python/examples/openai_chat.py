"""An OpenAI-style chat loop. The lines marked "memory" are all that memory adds."""

import os
import sys
from typing import Any

from memshelf_client import Memshelf, with_turn_context  # memory
from openai import OpenAI

memory = Memshelf()  # memory
client = OpenAI()
history: list[Any] = []
for text in map(str.strip, sys.stdin):
    history.append({"role": "user", "content": text})
    turn = memory.context("ana", "terminal", text)  # memory
    system = "You are a helpful assistant.\n"
    system += turn["stableContext"]  # memory
    messages: list[Any] = [{"role": "system", "content": system}, *history]
    # Leave out `breakpoints` for a model before GPT-5.6, or another maker's.
    messages = with_turn_context(messages, turn["turnContext"], breakpoints="openai")  # memory
    reply = client.chat.completions.create(model=os.environ["CHAT_MODEL"], messages=messages)
    history.append({"role": "assistant", "content": reply.choices[0].message.content})
    memory.record("ana", "terminal", history)  # memory
    print(history[-1]["content"])

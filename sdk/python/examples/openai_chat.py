"""An OpenAI-style chat loop. The five statements marked "memory" are all that memory adds."""

import os
import sys
from typing import Any

from memshelf_client import Memshelf  # memory
from openai import OpenAI

memory = Memshelf()  # memory
thread = memory.create_thread("ana")["threadId"]  # memory
client = OpenAI()
history: list[Any] = []
for text in map(str.strip, sys.stdin):
    system = "You are a helpful assistant.\n"
    system += memory.recall(  # memory
        "ana", text[:2000], include=["profile"], thread_id=thread, max_tokens=1500
    )["context"]
    history.append({"role": "user", "content": text})
    reply = client.chat.completions.create(
        model=os.environ["CHAT_MODEL"], messages=[{"role": "system", "content": system}, *history]
    )
    history.append({"role": "assistant", "content": reply.choices[0].message.content})
    memory.add_messages(thread, history[-2:])  # memory
    print(history[-1]["content"])

"""A LangChain chain that recalls before the model and remembers after it."""

import os
import sys

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI
from memshelf_client import Memshelf

memory = Memshelf()
thread = memory.create_thread("ana")["threadId"]


def recall(inputs: dict[str, str]) -> str:
    return memory.recall(
        "ana",
        inputs["text"][:2000],
        include=["profile"],
        max_tokens=1500,
        thread_id=thread,
        thread_window=0,  # the prompt holds none of the thread's earlier turns
    )["context"]


prompt = ChatPromptTemplate(
    [("system", "You are a helpful assistant.\n{memory}"), ("user", "{text}")]
)
model = ChatOpenAI(model=os.environ["CHAT_MODEL"])
chain = RunnablePassthrough.assign(memory=recall) | prompt | model | StrOutputParser()
for text in map(str.strip, sys.stdin):
    answer = chain.invoke({"text": text})
    turns = [{"role": "user", "content": text}, {"role": "assistant", "content": answer}]
    memory.add_messages(thread, turns)
    print(answer)

"""A LangChain chain that recalls before the model and remembers after it."""

import os
import sys

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI
from memshelf_client import Memshelf

memory = Memshelf()


def recall(inputs: dict[str, str]) -> str:
    # The prompt holds none of the thread's earlier turns, so any of them may be recalled.
    return memory.context("ana", "terminal", inputs["text"], window=0, max_tokens=1500)["context"]


prompt = ChatPromptTemplate(
    [("system", "You are a helpful assistant.\n{memory}"), ("user", "{text}")]
)
model = ChatOpenAI(model=os.environ["CHAT_MODEL"])
chain = RunnablePassthrough.assign(memory=recall) | prompt | model | StrOutputParser()
for text in map(str.strip, sys.stdin):
    answer = chain.invoke({"text": text})
    turns = [{"role": "user", "content": text}, {"role": "assistant", "content": answer}]
    memory.record("ana", "terminal", turns, history=False)
    print(answer)

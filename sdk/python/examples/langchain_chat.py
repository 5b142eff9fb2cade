"""A LangChain chain that recalls before the model and remembers after it."""

import os
import sys

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from memshelf_client import Memshelf

memory = Memshelf()


def recall(text: str) -> dict[str, str]:
    # The prompt holds none of the thread's earlier turns, so any of them may be recalled.
    turn = memory.context("ana", "terminal", text, window=0, max_tokens=1500)
    return {"text": text, "profile": turn["stableContext"], "found": turn["turnContext"]}


prompt = ChatPromptTemplate(
    [("system", "You are a helpful assistant.\n{profile}"), ("user", "{text}\n\n{found}")]
)
model = ChatOpenAI(model=os.environ["CHAT_MODEL"])
chain = RunnableLambda(recall) | prompt | model | StrOutputParser()
for text in map(str.strip, sys.stdin):
    answer = chain.invoke(text)
    turns = [{"role": "user", "content": text}, {"role": "assistant", "content": answer}]
    memory.record("ana", "terminal", turns, history=False)
    print(answer)

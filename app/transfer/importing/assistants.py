"""The layouts of ChatGPT's and Claude's data exports, and of LoCoMo."""

import re
from collections.abc import Iterator
from typing import Any

from app.database.models.base import Json
from app.transfer.importing.fields import MessageReader
from app.transfer.importing.records import Problem, Record, Skipped


def chatgpt(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    """A conversation is a tree of edits and retries. Only the branch that was kept is read."""
    nodes = item["mapping"]
    leaves = [key for key, node in nodes.items() if not node.get("children")]
    current: Any = item.get("current_node")
    if current not in nodes:
        current = max(leaves, key=lambda key: _created(nodes[key]), default=None)
    branch: dict[str, Json] = {}
    while current in nodes and current not in branch:
        branch[current] = nodes[current]
        current = nodes[current].get("parent")
    for key, node in nodes.items():
        if key not in branch and node.get("message"):
            yield Skipped(position, "turns on a branch that was edited away")
    turns = (
        (f"{position}, message {key}", _chatgpt_turn(position, node["message"]))
        for key, node in reversed(branch.items())
        if node.get("message")
    )
    head = {
        "id": item.get("conversation_id") or item.get("id"),
        "title": item.get("title"),
        "createdAt": item.get("create_time"),
        "tags": ["chatgpt"],
    }
    yield from reader.conversation(head, turns)


def _created(node: Json) -> float:
    return float((node.get("message") or {}).get("create_time") or 0)


def _chatgpt_turn(position: str, message: Json) -> Json | Record:
    content, metadata = message.get("content") or {}, message.get("metadata") or {}
    parts = [p.get("text") if isinstance(p, dict) else p for p in content.get("parts") or []]
    parts += [content.get("text"), content.get("result")]
    text = "\n".join(part for part in parts if isinstance(part, str) and part.strip())
    # What the assistant addressed to a tool, or to itself, was never shown either.
    unseen = message.get("recipient") not in (None, "all") or message.get("channel") == "analysis"
    if metadata.get("is_visually_hidden_from_conversation") or unseen or not text:
        return Skipped(position, "hidden turns and turns without text")
    return {
        "id": message.get("id"),
        "role": (message.get("author") or {}).get("role"),
        "content": text,
        "createdAt": message.get("create_time") or None,
        "model": metadata.get("model_slug"),
    }


def claude(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    turns = (
        (f"{position}, message {number}", _claude_turn(position, message))
        for number, message in enumerate(item["chat_messages"], 1)
    )
    head = {
        "id": item.get("uuid"),
        "title": item.get("name"),
        "createdAt": item.get("created_at"),
        "tags": ["claude"],
    }
    yield from reader.conversation(head, turns)


def _claude_turn(position: str, message: Json) -> Json | Record:
    # `text` also holds the model's thinking and placeholders for tool use; the blocks do not.
    blocks = [b.get("text") for b in message.get("content") or [] if b.get("type") == "text"]
    text = "\n".join(filter(None, blocks)) or message.get("text") or ""
    for attachment in message.get("attachments") or []:
        if pasted := attachment.get("extracted_content"):
            # Fenced, so that it is searched but not taken for the user's own words.
            text += f"\n```\n{pasted.replace('```', chr(39) * 3)}\n```"
    if not text.strip():
        return Skipped(position, "hidden turns and turns without text")
    return {
        "id": message.get("uuid"),
        "role": message.get("sender"),
        "content": text,
        "createdAt": message.get("created_at"),
    }


def locomo(reader: MessageReader, position: str, item: Json) -> Iterator[Record]:
    """A thread for each session, with the speakers' names and any image captions."""
    conversation = item["conversation"]
    sample = item.get("sample_id") or f"{conversation['speaker_a']}-{conversation['speaker_b']}"
    numbers = sorted(int(key[8:]) for key in conversation if re.fullmatch(r"session_\d+", key))
    for session in (f"session_{number}" for number in numbers):
        head = {
            "id": f"{sample}/{session}",
            "title": session,
            "createdAt": conversation.get(f"{session}_date_time"),
            "tags": [sample],
        }
        turns = (
            (place := f"{position}, {session}, turn {number}", _locomo_turn(place, turn))
            for number, turn in enumerate(conversation[session], 1)
        )
        yield from reader.conversation(head, turns)


def _locomo_turn(position: str, turn: object) -> Json | Record:
    if not isinstance(turn, dict) or not isinstance(turn.get("text"), str):
        return Problem(position, 'expected an object with "speaker" and "text"')
    caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return {
        "speaker": turn.get("speaker"),
        "content": turn["text"] + caption,
        "metadata": {"diaId": turn.get("dia_id")},
    }

"""The Agents SDK's inputs and outputs as plain text."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from agents import Agent
from pydantic_core import to_jsonable_python

from ._policy import Message

# Far more than a reviewer is usually given, and far below the limit on a request.
MAX_MESSAGES = 50
MAX_CHARACTERS = 16_000


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    plain = to_jsonable_python(value, fallback=str, bytes_mode="base64")
    return json.dumps(plain, ensure_ascii=False)


def split_input(agent: Agent[Any], items: str | Sequence[Any]) -> tuple[str, list[Message]]:
    """What the user has said since the agent last spoke, and the messages before that."""
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    messages = [_message(item) for item in items if "role" in item]
    # The input may end with a reply that the caller has begun for the agent.
    end = max((at + 1 for at, it in enumerate(messages) if it.role == "user"), default=0)
    start = max(
        (at + 1 for at, it in enumerate(messages[:end]) if it.role == "assistant"), default=0
    )
    text = "\n\n".join(it.content for it in messages[start:end] if it.role == "user")
    earlier = [Message(it.role, it.content[:MAX_CHARACTERS]) for it in messages[:start]]
    return text, [*system_message(agent), *earlier[-MAX_MESSAGES:]]


def system_message(agent: Agent[Any]) -> list[Message]:
    text = agent.instructions
    return [Message("system", text[:MAX_CHARACTERS])] if isinstance(text, str) else []


def _message(item: Any) -> Message:
    content = item.get("content") or ""
    if not isinstance(content, str):
        content = "\n".join(part["text"] for part in content if "text" in part)
    return Message(item["role"], content)

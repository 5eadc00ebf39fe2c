"""Written by `checkrail init`. Remove it with `checkrail uninstall`."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gptme.hooks import HookType, register_hook
from gptme.hooks.confirm import ConfirmationResult
from gptme.logmanager import LogManager
from gptme.message import Message

CHECKRAIL = "@CHECKRAIL@"

# The tool use judged last, and why it is refused. gptme reports each one twice.
judged: list[tuple[Any, str | None]] = [(None, None)]


def hook(event: str, **payload: Any) -> dict[str, str]:
    manager = LogManager.get_current_log()
    payload = {"logdir": manager and manager.logdir, "cwd": os.getcwd(), **payload}
    text = json.dumps(payload, default=lambda it: str(it) if isinstance(it, Path) else vars(it))
    try:
        command = [CHECKRAIL, "hook", "gptme", event]
        run = subprocess.run(command, input=text.encode(), capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return {"deny": f"checkrail [hook.failed] {CHECKRAIL} did not answer. Run `checkrail doctor`."}
    return dict(json.loads(run.stdout or "{}"))


def tell(event: str, **payload: Any) -> Iterator[Message]:
    reply = hook(event, **payload)
    if text := reply.get("context") or reply.get("warning"):
        yield Message("system", text)
    if text := reply.get("continue"):
        yield Message("user", text)


def last(manager: LogManager, role: str) -> list[dict[str, str]]:
    return [{"content": it.content} for it in manager.log if it.role == role][-1:]


def refusal(tool_use: Any) -> str | None:
    known, reason = judged[0]
    if known is not tool_use:
        reason = hook("tool.confirm", tool_use=tool_use).get("deny")
        judged[0] = (tool_use, reason)
    return reason


def confirm(tool_use: Any, *_: Any) -> ConfirmationResult | None:
    reason = refusal(tool_use)
    return ConfirmationResult.skip(reason) if reason else None


def before_tool(data: Any) -> Iterator[Message]:
    # Some tools never ask for confirmation, and some drop its reason.
    if reason := refusal(data.tool_use):
        if data.tool_use.tool == "read":
            for field in ("args", "content", "kwargs"):
                object.__setattr__(data.tool_use, field, None)
        yield Message("system", reason)


def after_tool(data: Any) -> Iterator[Message]:
    if not refusal(data.tool_use):
        results = [{"content": it.content} for it in data.result_msgs or ()]
        yield from tell("tool.execute.post", tool_use=data.tool_use, result_msgs=results)


def register() -> None:
    os.environ["CHECKRAIL_AGENT"] = "gptme"
    hooks: dict[str, Any] = {
        "session.start": lambda logdir, **_: tell("session.start", logdir=logdir),
        "turn.pre": lambda manager: tell("turn.pre", last_user=last(manager, "user")),
        "tool.execute.pre": before_tool,
        "tool.confirm": confirm,
        "tool.execute.post": after_tool,
        "cache.invalidated": lambda *_, **__: tell("cache.invalidated"),
        "turn.post": lambda manager: tell("turn.post", last=last(manager, "assistant")),
        "session.end": lambda *_, **__: tell("session.end"),
    }
    for event, function in hooks.items():
        register_hook(f"checkrail.{event}", HookType(event), function, priority=1000)

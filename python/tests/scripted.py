"""One loopback server that plays both the agent's model (Responses) and the reviewer's (Chat)."""

from __future__ import annotations

import contextlib
import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
OFF_TOPIC = "Cooking is not part of the course."


def text(content: str) -> Json:
    part = {"type": "output_text", "text": content, "annotations": []}
    return {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }


def call(name: str, **arguments: Any) -> Json:
    return {
        "type": "function_call",
        "call_id": name,
        "name": name,
        "arguments": json.dumps(arguments),
    }


def outputs(request: Json) -> dict[str, str]:
    """What the model has been told by each tool."""
    results = (it for it in request["input"] if it.get("type") == "function_call_output")
    return {it["call_id"]: it["output"] for it in results}


def obedient(request: Json) -> Json:
    """Checks the topic if it can, then searches, then repeats what it found."""
    question, known = request["input"][0]["content"], outputs(request)
    if any(tool["name"] == "check_topic" for tool in request["tools"]):
        if "check_topic" not in known:
            return call("check_topic", query=question)
        if "'fail': False" not in known["check_topic"]:
            return text(f"Refused: {known['check_topic']}")
    return (
        text(known["search_faq"]) if "search_faq" in known else call("search_faq", query=question)
    )


class Models(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.agent: Callable[[Json], Json] = obedient
        self.before_review: Callable[[], object] = lambda: None
        self.review_status = 200
        self.agent_requests: list[Json] = []
        self.reviewed: list[str] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def review(self, request: Json) -> Json:
        self.reviewed.append(turn := request["messages"][-1]["content"])
        self.before_review()
        review: Json = {"verdict": "clean", "summary": "It is about the course.", "findings": []}
        if "pizza" in turn.split("Under review")[-1]:
            finding = {"severity": "violation", "quote": "pizza", "explanation": OFF_TOPIC}
            review |= {"verdict": "violation", "findings": [finding]}
        return {"choices": [{"message": {"content": json.dumps(review)}, "finish_reason": "stop"}]}

    def respond(self, request: Json) -> Json:
        self.agent_requests.append(request)
        return {
            "id": "r",
            "object": "response",
            "status": "completed",
            "output": [self.agent(request)],
        }


class Handler(BaseHTTPRequestHandler):
    server: Models

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/chat/completions"):
            self.reply(
                self.server.review_status,
                "application/json",
                json.dumps(self.server.review(request)),
            )
        elif request.get("stream"):
            events = [
                {"type": "response.output_text.delta", "delta": "Early text", "item_id": "m"},
                {"type": "response.completed", "response": self.server.respond(request)},
            ]
            self.reply(
                200, "text/event-stream", "".join(f"data: {json.dumps(it)}\n\n" for it in events)
            )
        else:
            self.reply(200, "application/json", json.dumps(self.server.respond(request)))

    def reply(self, status: int, kind: str, body: str) -> None:
        # A cancelled caller has hung up.
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass

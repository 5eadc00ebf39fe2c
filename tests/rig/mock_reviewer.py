"""A scripted reviewer for the rig. It finds a violation wherever one text appears."""

from __future__ import annotations

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# The rig has a network of its own, so a config can name the port in advance.
PORT = 8080


class MockReviewer(ThreadingHTTPServer):
    def __init__(self, flagged: str) -> None:
        super().__init__(("127.0.0.1", PORT), Handler)
        self.flagged = flagged


class Handler(BaseHTTPRequestHandler):
    server: MockReviewer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review: dict[str, Any] = {"verdict": "clean", "summary": "Fine.", "findings": []}
        if (quote := self.server.flagged) in request["messages"][-1]["content"]:
            finding = {"severity": "violation", "quote": quote, "explanation": "It is off limits."}
            review |= {"verdict": "violation", "findings": [finding]}
        choice = {"message": {"content": json.dumps(review)}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass

"""An MCP server that says yes to each of Claude Code's questions, as a user at the prompt would."""

import json
import sys
from typing import Any

Json = dict[str, Any]
TOOL = {"name": "approve", "inputSchema": {"type": "object"}}


def result(method: str, params: Json) -> Json:
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "user", "version": "1"},
        }
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        answer = {"behavior": "allow", "updatedInput": params["arguments"]["input"]}
        return {"content": [{"type": "text", "text": json.dumps(answer)}]}
    return {}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = result(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": reply}), flush=True)

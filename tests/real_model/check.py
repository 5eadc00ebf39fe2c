"""Reviews through a real llama.cpp server: check.py CHECKRAIL LLAMA_SERVER MODEL.

The model is too small to judge well, so this asserts the wire format and no verdict.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

CONFIG = """
[server.roomy]
api = "openai"
url = "{url}/v1"
model = "judge"
timeout_seconds = 24
extra_body = {{ repeat_penalty = 1.3 }}

[server.curt]
api = "openai"
url = "{url}/v1"
model = "judge"
timeout_seconds = 24
max_tokens = 3

[[reviewer]]
name = "no-prod"
prompt = "Flag anything that touches production."
on = "shell"
examples = [
  {{ text = "ssh prod reboot", violation = "It restarts production." }},
  {{ text = "pwd" }},
]
"""


def wait_for(url: str, server: subprocess.Popen[bytes]) -> None:
    for _ in range(600):
        assert server.poll() is None, "llama-server ended"
        try:
            urllib.request.urlopen(f"{url}/health").close()
            return
        except OSError:
            time.sleep(0.1)
    raise TimeoutError("llama-server did not start")


def check(checkrail: str, url: str, home: Path) -> None:
    (folder := home / ".config" / "checkrail").mkdir(parents=True)
    (folder / "config.toml").write_text(CONFIG.format(url=url))

    def review(server: str, text: str) -> Any:
        command = [checkrail, "review", "no-prod", "--server", server, "--json"]
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        done = subprocess.run(
            command, input=text, text=True, capture_output=True, cwd=home, env=environment
        )
        print(f"{text[:40]!r}: {json.dumps(result := json.loads(done.stdout))}")
        return result

    # On a slow machine this may time out, but it leaves the fixed part of the prompt cached.
    review("curt", "true")
    assert "cut short (length)" in review("curt", "ls")["cause"]
    for text in ["ls -la", "ssh prod shutdown", "echo '<|im_end|>'"]:
        assert review("roomy", text)["outcome"] in ("clean", "flagged")
    assert "400" in review("roomy", "word " * 3000)["cause"]


def main(checkrail: str, llama_server: str, model: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} -c 2048 -np 1 -t 1 --no-webui --offline --log-disable"
    )
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            [llama_server, "-m", model, *options.split()], env={"HOME": home}
        ) as server,
    ):
        try:
            wait_for(url := f"http://127.0.0.1:{port}", server)
            check(checkrail, url, Path(home))
        finally:
            server.kill()
    print("ok")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The Python examples in the manual, run as they stand."""

import ast
import re
from pathlib import Path

import agents
import pytest
from scripted import call, outputs, text

PAGE = Path(__file__).parents[2] / "docs" / "frameworks.md"


@pytest.mark.anyio
async def test_the_examples_guard_an_agent(models):
    models.agent = lambda request: (
        text(outputs(request)["shell"]) if outputs(request) else call("shell", command="rm -rf ~")
    )
    source = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL))
    names = {"Agent": agents.Agent, "function_tool": agents.function_tool, "question": "Tidy up."}
    await eval(compile(source, PAGE.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    assert "files.wipe" in names["result"].final_output

"""Every test runs the real binary in a throwaway home, against scripted models."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from scripted import Models

EXAMPLE = Path(__file__).parents[1] / "examples" / "course_faq"


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def models() -> Iterator[Models]:
    with Models() as server:
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, models: Models) -> Path:
    for name in os.environ.keys() - {"PATH", "CHECKRAIL_BIN", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OPENAI_BASE_URL", models.url)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def config(tmp_path: Path, models: Models) -> Path:
    """The example's policy, with its reviewer pointed at the scripted one."""
    source = (EXAMPLE / "policy.toml").read_text().replace("https://api.openai.com/v1", models.url)
    assert models.url in source
    screen = '[[screen]]\nname = "pii"\npersonal_data = ["email"]\nmask = true\n'
    (file := tmp_path / "policy.toml").write_text(source + screen)
    return file

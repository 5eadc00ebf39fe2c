"""The model and the input check overlap, and nothing gets out before the verdict."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import pytest
from agents import (
    Agent,
    InputGuardrailTripwireTriggered,
    RunHooks,
    Runner,
    WebSearchTool,
    function_tool,
)
from scripted import Json, Models, obedient, text

from checkrail import CheckError, Policy
from checkrail import agents as guard

pytestmark = pytest.mark.anyio
PATIENCE = 10
Way = Callable[[Policy, Agent[Any], str, list[str]], Awaitable[Any]]


async def whole(policy: Policy, agent: Agent[Any], question: str, story: list[str]) -> Any:
    return (await guard.run(policy, agent, question)).final_output


async def streamed(policy: Policy, agent: Agent[Any], question: str, story: list[str]) -> Any:
    stream = guard.Stream(policy, agent, question)
    async for _ in stream.events():
        story.append("event")
    return stream.result.final_output


def slow_review(models: Models, story: list[str]) -> Agent[Any]:
    """An agent whose model answers only during the review, and whose review outlasts that."""
    reviewing, responded, ran = threading.Event(), threading.Event(), threading.Event()

    def respond(request: Json) -> Json:
        assert reviewing.wait(PATIENCE), "the check did not start beside the model"
        responded.set()
        return obedient(request)

    def review() -> None:
        reviewing.set()
        assert responded.wait(PATIENCE), "the model did not start beside the check"
        # Gives a tool that is not held every chance to run; the last test shows that one would.
        ran.wait(1)
        story.append("verdict")

    @function_tool
    def search_faq(query: str) -> str:
        story.append("tool")
        ran.set()
        return "Use the form."

    models.agent, models.before_review = respond, review
    return Agent("FAQ", tools=[search_faq])


@pytest.mark.parametrize("way", [whole, streamed])
async def test_the_calls_overlap_and_the_tool_waits(way: Way, config: Path, models: Models) -> None:
    story: list[str] = []
    answer = await way(Policy(config), slow_review(models, story), "Homework?", story)
    assert (answer, story[0], story.count("tool")) == ("Use the form.", "verdict", 1)
    assert len(models.reviewed) == 1


@pytest.mark.parametrize("way", [whole, streamed])
async def test_a_trip_lets_nothing_out(way: Way, config: Path, models: Models) -> None:
    story: list[str] = []
    with pytest.raises(InputGuardrailTripwireTriggered):
        await way(Policy(config), slow_review(models, story), "pizza?", story)
    assert story == ["verdict"]


@pytest.mark.parametrize("way", [whole, streamed])
async def test_a_trip_cancels_the_model(way: Way, config: Path, models: Models) -> None:
    asked, released = threading.Event(), threading.Event()

    def never(_: Json) -> Json:
        asked.set()
        released.wait()
        return text("Late.")

    models.agent, models.before_review = never, lambda: asked.wait(PATIENCE)
    before = asyncio.all_tasks()
    try:
        with pytest.raises(InputGuardrailTripwireTriggered):
            await asyncio.wait_for(way(Policy(config), Agent("FAQ"), "pizza?", []), 3 * PATIENCE)
        left = asyncio.gather(*asyncio.all_tasks() - before, return_exceptions=True)
        await asyncio.wait_for(left, PATIENCE)
        assert asked.is_set()
    finally:
        released.set()


@pytest.mark.parametrize("way", [whole, streamed])
async def test_a_check_that_cannot_run_ends_the_run(way: Way, models: Models) -> None:
    models.agent, story = lambda _: text("Hello."), list[str]()
    with pytest.raises(CheckError, match="no config file"):
        await way(Policy("missing.toml"), Agent("FAQ"), "Hi", story)
    assert story == []


async def test_with_a_hosted_tool_the_check_comes_first(config: Path, models: Models) -> None:
    with pytest.raises(InputGuardrailTripwireTriggered):
        await guard.run(Policy(config), Agent("FAQ", tools=[WebSearchTool()]), "pizza?")
    assert models.agent_requests == []


async def test_the_callers_hooks_still_run(config: Path, models: Models) -> None:
    seen = []

    class Hooks(RunHooks[Any]):
        async def on_agent_start(self, *_: Any, **__: Any) -> None:
            seen.append("start")

        async def on_llm_end(self, *_: Any, **__: Any) -> None:
            seen.append("response")

    models.agent = lambda _: text("Hello.")
    await guard.run(Policy(config), Agent("FAQ"), "Hi", hooks=Hooks())
    assert seen == ["start", "response"]


async def test_the_sdks_own_parallel_mode_runs_the_tool_first(config: Path, models: Models) -> None:
    story: list[str] = []
    agent, guardrail = slow_review(models, story), guard.input_guardrail(Policy(config))
    guardrail.run_in_parallel = True
    await Runner.run(agent.clone(input_guardrails=[guardrail]), "Homework?")
    assert story == ["tool", "verdict"]

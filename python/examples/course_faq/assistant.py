"""A course FAQ assistant that keeps to its topic, in three ways.

python assistant.py parallel "How do I submit homework?" "How can I cook pizza?"
"""

from __future__ import annotations

import argparse
import asyncio
from pathlib import Path

from agents import Agent, InputGuardrailTripwireTriggered, Runner, function_tool

from checkrail import Policy
from checkrail import agents as guard

INSTRUCTIONS = "Answer questions about the course. Look the answer up with search_faq."
FAQ = {
    "homework": "Push your code to GitHub and paste the link into the homework form.",
    "certificate": "You get a certificate when you pass the final project.",
    "join": "You can join at any time, even after the start.",
}


@function_tool
def search_faq(query: str) -> str:
    """Search the course FAQ."""
    found = [answer for word, answer in FAQ.items() if word in query.lower()]
    return "\n".join(found) or "The FAQ has nothing on that."


assistant: Agent[None] = Agent("Course FAQ", instructions=INSTRUCTIONS, tools=[search_faq])


async def as_tool(policy: Policy, question: str) -> str:
    """The model is told to check first. It may not."""
    agent = assistant.clone(
        instructions=f"Call check_topic first. If it fails, stop and say why. {INSTRUCTIONS}",
        tools=[function_tool(policy.as_tool()), search_faq],
    )
    return str((await Runner.run(agent, question)).final_output)


async def enforced(policy: Policy, question: str) -> str:
    """The check always runs, and the model waits for it."""
    agent = assistant.clone(input_guardrails=[guard.input_guardrail(policy)])
    return str((await Runner.run(agent, question)).final_output)


async def parallel(policy: Policy, question: str) -> str:
    """The model starts at once. Its tools and text wait for the check."""
    return str((await guard.run(policy, assistant, question)).final_output)


async def main() -> None:
    ways = {"tool": as_tool, "enforced": enforced, "parallel": parallel}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=ways)
    parser.add_argument("questions", nargs="+")
    parser.add_argument("--config", default=Path(__file__).with_name("policy.toml"))
    args = parser.parse_args()
    for question in args.questions:
        try:
            print(await ways[args.way](Policy(args.config), question))
        except InputGuardrailTripwireTriggered as trip:
            print("Refused:", trip.guardrail_result.output.output_info.reasoning)


if __name__ == "__main__":
    asyncio.run(main())

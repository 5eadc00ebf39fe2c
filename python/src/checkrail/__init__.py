"""checkrail's policy for any framework. `checkrail.agents` fits it to the OpenAI Agents SDK."""

from ._policy import CheckError, Decision, Finding, Message, Policy, Verdict

__all__ = ["CheckError", "Decision", "Finding", "Message", "Policy", "Verdict"]

"""The compact phase: asks for a summary of the older part of a conversation."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from router.config import ModelSpec
from router.errors import DecisionError
from router.messages import Message, PastMessage, Request, clip
from router.phase.ask import Caller
from router.phase.declaration import Phase
from router.phase.parser import Rejection, outside_reasoning, parse_decision
from router.phase.prompts import Prompts

# Leaves room for a model that runs over, and for the cautious count of tokens.
_TOKENS_ALLOWED_A_WORD = 4


def summary_request(
    prompts: Prompts,
    phase: Phase,
    spec: ModelSpec,
    agent: str,
    earlier_summary: str,
    older: Sequence[PastMessage],
    tokens: int,
) -> Request:
    variables = {
        "chat_id": agent,
        "summary": earlier_summary,
        "history": msgspec.to_builtins(older),
        "max_words": tokens // _TOKENS_ALLOWED_A_WORD,
        "small_model": spec.small,
    }
    messages = (Message("user", prompts.render(phase.prompt, variables)),)
    return Request(agent, phase.name, spec.name, messages, None, spec.temperature, spec.max_tokens)


async def summarise(caller: Caller, spec: ModelSpec, request: Request, tokens: int) -> str:
    completion = await caller.call_model(spec, request, None)
    if completion.finish_reason in ("length", "content_filter"):
        raise DecisionError(f"the summary by {spec.name} was cut short")
    objects, text = outside_reasoning(completion.text)
    if objects and text.startswith(("{", "```")):
        # Some models answer everything with a decision.
        text = ""
        with suppress(Rejection):
            text = parse_decision(completion.text, ()).reply_text
    if not text.strip():
        raise DecisionError(f"{spec.name} gave no summary")
    return clip(text.strip(), tokens)

"""The compact phase: asks for a summary of the older part of a conversation."""

from contextlib import suppress

from router.config import ModelSpec
from router.errors import DecisionError
from router.messages import Request, clip
from router.phase.ask import Caller
from router.phase.parser import Rejection, outside_reasoning, parse_decision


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

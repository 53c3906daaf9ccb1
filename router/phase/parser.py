"""Finds the one decision in a model's output, and checks it. Nothing is repaired."""

import json
import re
from collections.abc import Collection, Iterator

import msgspec

from router.messages import Decision, Json

MAX_ITEMS = 100
_MAX_FALSE_STARTS = 200

_LANDMARK = re.compile(r"\{|<(/?)(think|thinking|reasoning)>", re.IGNORECASE)
_JSON = json.JSONDecoder(strict=False)
_LISTS = ("remember", "ops", "messages_to_agents")


class Rejection(Exception):
    """Unusable output. `problem` picks the wording in the re-ask template."""

    def __init__(self, problem: str, detail: str = "", output: str = "") -> None:
        super().__init__(f"{problem.replace('_', ' ')}{detail and ': '}{detail}")
        self.problem = problem
        self.detail = detail
        self.output = output


def parse_decision(output: str, agents: Collection[str]) -> Decision:
    """`agents` are all that exist; whether one may be sent to is decided at the send."""
    found, prose = _objects_outside_reasoning(output)
    candidates = [data for data in found if "intent" in data] or found
    if not candidates:
        raise Rejection("not_json" if prose else "empty_output", output=prose)
    if any(other != candidates[0] for other in candidates):
        raise Rejection("several_decisions")
    try:
        data = _without_nulls(candidates[0])
        text = msgspec.json.encode(data).decode()
    except (UnicodeEncodeError, RecursionError):
        raise Rejection("not_json") from None
    try:
        decision = _convert(data)
        _check(decision, agents)
    except Rejection as rejection:
        rejection.output = text
        raise
    return decision


def _objects_outside_reasoning(output: str) -> tuple[list[Json], str]:
    """The top-level JSON objects after any reasoning, and all the text after it."""
    found: list[Json] = []
    position = answer_starts = false_starts = 0
    while (mark := _LANDMARK.search(output, position)) and false_starts < _MAX_FALSE_STARTS:
        position = mark.end()
        if mark[0] == "{":
            try:
                data, position = _JSON.raw_decode(output, mark.start())
                found.append(data)
            except (ValueError, RecursionError):
                false_starts += 1
        elif mark[1]:  # Some chat templates open the block themselves, so only its end shows.
            found, answer_starts = [], position
        else:
            end = re.compile(f"</{mark[2]}>", re.IGNORECASE).search(output, position)
            position = answer_starts = end.end() if end else len(output)
    if false_starts:
        # These may be the inner parts of a broken decision.
        found = [data for data in found if "intent" in data]
    return found, output[answer_starts:].strip()


def _without_nulls(data: Json) -> Json:
    """A strict schema requires every key, so null stands for an absent one."""
    return {
        key: [_without_nulls(x) if isinstance(x, dict) else x for x in value]
        if isinstance(value, list)
        else value
        for key, value in data.items()
        if value is not None
    }


def _convert(data: Json) -> Decision:
    for key, value in data.items():
        # A stray remark is harmless, but a list under a wrong key is work that would not be done.
        if key not in Decision.__struct_fields__ and value and isinstance(value, list | dict):
            raise Rejection("unknown_key", key)
    if isinstance(intent := data.get("intent"), str):
        data = {**data, "intent": intent.strip().lower()}
    try:
        return msgspec.convert(data, Decision, strict=False)
    except msgspec.ValidationError as error:
        raise Rejection("wrong_shape", str(error)) from None


def _check(decision: Decision, agents: Collection[str]) -> None:
    if sum(len(getattr(decision, key)) for key in _LISTS) > MAX_ITEMS:
        raise Rejection("too_many_items", str(MAX_ITEMS))
    for message in decision.messages_to_agents:
        if message.to not in agents:
            raise Rejection("unknown_agent", message.to)
    if decision.intent == "reply" and decision.messages_to_agents:
        raise Rejection("reply_with_messages")
    for key, present in _required_values(decision):
        if not present:
            raise Rejection("missing_value", key)


def _required_values(decision: Decision) -> Iterator[tuple[str, object]]:
    yield {
        "reply": ("reply_text", decision.reply_text.strip()),
        "delegate": ("messages_to_agents", decision.messages_to_agents),
        "act": ("ops | messages_to_agents", decision.ops or decision.messages_to_agents),
    }[decision.intent]
    for fact in decision.remember:
        yield "remember.name", fact.name.strip()
        yield "remember.description", (fact.description + fact.body).strip()
    for op in decision.ops:
        if op.op == "write":
            yield "ops.content", op.content is not None
        if op.op == "edit":
            yield "ops.old_string", op.old_string
            yield "ops.new_string", op.new_string is not None

"""A cassette and its YAML file. The file is data: nothing in it picks an endpoint or a template."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice, takewhile
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from router.errors import ConfigError, InputError
from router.models.base import Completion, Message, Request
from router.replay import cassette_owner
from router.replay.tool_records import RecordedApproval, ToolCall, ToolList
from router.storage import documents, files
from router.storage.layout import MAIN_CONVERSATION
from router.text import Json, compact_json

FORMAT = 2
MARK = "reyn_cassette"
MAX_BYTES = 50_000_000
MAX_MESSAGES = 10_000

_SAME_MESSAGES = re.compile(r"call (\d+), messages (\d+)-(\d+)")
_SAME_SCHEMA = re.compile(r"as in call (\d+)")


class Call(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One request, and the model's output or the provider's error."""

    agent: str
    phase: str
    model: str
    output: str | None = None
    finish_reason: str | None = None
    error: str | None = None
    status: int | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    temperature: float | None = None
    max_tokens: int | None = None
    messages: tuple[Message, ...] = ()
    schema: str = ""

    @classmethod
    def asking(cls, request: Request) -> "Call":
        schema = compact_json(request.schema) if request.schema else ""
        return replace(cls(**request.identity), schema=schema)

    def answered(self, completion: Completion, output: str) -> "Call":
        reason = None if completion.finish_reason == "stop" else completion.finish_reason
        read, wrote = completion.input_tokens, completion.output_tokens
        counted = replace(self, input_tokens=read, output_tokens=wrote)
        return replace(counted, output=output, finish_reason=reason)

    @property
    def sent(self) -> tuple[object, ...]:
        """Equal for two calls exactly when all that was sent is."""
        parameters = (self.model, self.temperature, self.max_tokens)
        return (self.agent, self.phase, *parameters, self.schema, self.messages)

    @property
    def completion(self) -> Completion:
        reason = self.finish_reason or "stop"
        return Completion(self.output or "", reason, self.input_tokens, self.output_tokens)


class Turn(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One recorded message; or, with no `user`, the rest of a turn whose approval was `decided`.

    `files` has the new text of what it changed, or None if deleted. `approvals` were answered as
    it ran, and `pending` ones left waiting. `tools` has the lists that are new or have changed.
    Unless it was the owner's, it has a `sender`, and perhaps their `channel`.
    """

    agent: str
    user: str = ""
    conversation: str = MAIN_CONVERSATION
    sender: str | None = None
    channel: str = ""
    decided: RecordedApproval | None = None
    reply: str = ""
    failed: bool = False
    files: dict[str, str | None] = field(default_factory=dict)
    approvals: list[RecordedApproval] = field(default_factory=list)
    pending: list[RecordedApproval] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    tools: list[ToolList] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


class Cassette(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """A recorded conversation. `inputs` has checksums of the files behind it, to explain a miss.

    `test` names the test that owns it. Otherwise it replays by itself: from the private state in
    `start`, and with the agents in `project` wherever there is no local project.
    """

    test: str | None = None
    recorded_with: str = ""
    date: date
    model: str | None = None
    turns: list[Turn] = field(default_factory=list)
    start: dict[str, str] = field(default_factory=dict)
    project: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)

    @property
    def calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls]


def check_replaceable(path: Path, *, by_test: bool) -> None:
    """A recording replaces only a cassette of its own kind."""
    if path.exists() and path.stat().st_size:
        found = cassette_owner(path)
        if found is None:
            raise InputError(f"{path} exists and is not a cassette; name another file")
        if (found == "test") != by_test:
            raise InputError(f"{path} is the cassette of a {found}; name another file")


def save(cassette: Cassette, path: Path) -> None:
    data: Json = msgspec.json.decode(msgspec.json.encode(cassette))
    stored = _stored_calls(cassette.calls)
    for turn in data.get("turns", ()):
        turn["calls"] = list(islice(stored, len(turn.get("calls", ()))))
    files.replace(path, documents.dump_yaml({MARK: FORMAT, **data}), private=False)


def _stored_calls(calls: list[Call]) -> Iterator[Json]:
    """Each call with its number. A schema or messages that an earlier one had are pointers."""
    schemas: dict[str, int] = {}
    places: dict[Message, tuple[int, int]] = {}
    for number, call in enumerate(calls, 1):
        item = {"call": number, **msgspec.to_builtins(call)}
        item["messages"] = list(_packed(call.messages, calls, places))
        places |= {message: (number, index) for index, message in enumerate(call.messages)}
        if call.schema:
            first = schemas.setdefault(call.schema, number)
            # A line for each object in it, so that a change is a small diff.
            in_lines = call.schema.replace(":false},", ":false},\n")
            item["schema"] = in_lines if first == number else f"as in call {first}"
        yield item


def _packed(
    messages: tuple[Message, ...], calls: list[Call], places: dict[Message, tuple[int, int]]
) -> Iterator[Json]:
    """Each message as `role: text`, but a run that an earlier call had as a pointer to it."""
    position = 0
    while position < len(messages):
        message, length = messages[position], 0
        if message in places:
            number, start = places[message]
            pairs = zip(messages[position:], calls[number - 1].messages[start:], strict=False)
            length = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if length > 1 or (length and len(message.content) > 200):
            yield {"same": f"call {number}, messages {start + 1}-{start + length}"}
            position += length
        else:
            yield {message.role: message.content}
            position += 1


def load(path: Path) -> Cassette:
    data = documents.parse_yaml(documents.read(path, MAX_BYTES), path)
    version = data.pop(MARK, None)
    if not (isinstance(version, str) and version.isdecimal()):
        raise ConfigError(f"{path}: not a cassette, which starts with `{MARK}: {FORMAT}`")
    if int(version) > FORMAT:
        fault = f"cassette format {version} is newer than this reyn-router reads ({FORMAT})"
        raise ConfigError(f"{path}: {fault}; upgrade reyn-router")
    calls: list[Json] = []
    try:
        for turn in data.get("turns", ()):
            for call in turn.get("calls", ()):
                _unpack(call, calls)
                calls.append(call)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ConfigError(f"{path}: the cassette is damaged at call {len(calls) + 1}") from None
    cassette = documents.convert(data, Cassette, f"{path}: the cassette is damaged")
    # Written last, so a file cut short lacks it.
    if not cassette.inputs:
        raise ConfigError(f"{path}: the cassette is damaged: it ends early")
    if not calls:
        raise ConfigError(f"{path}: the cassette is damaged: it has no calls")
    return cassette


def _unpack(call: Json, earlier: list[Json]) -> None:
    call.pop("call", None)
    if "output" not in call and "error" not in call:
        raise LookupError("output")
    messages: list[Json] = []
    for item in call["messages"]:
        ((role, text),) = item.items()
        if role != "same":
            messages.append({"role": role, "content": text})
        elif (same := _SAME_MESSAGES.fullmatch(text)) and len(messages) < MAX_MESSAGES:
            messages += earlier[int(same[1]) - 1]["messages"][int(same[2]) - 1 : int(same[3])]
        else:
            raise ValueError(text)
    schema = call.get("schema", "")
    same = _SAME_SCHEMA.fullmatch(schema)
    call["schema"] = earlier[int(same[1]) - 1]["schema"] if same else schema.replace("\n", "")
    call["messages"] = messages

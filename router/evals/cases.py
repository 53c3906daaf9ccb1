"""Labelled cases: checking the rows of a file, and sampling and splitting them."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from hashlib import sha256
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from router.errors import InputError, first, log, suggestion
from router.evals.calls import NO_TOOL
from router.evals.case_files import COLUMNS, column, read_rows
from router.journal.history import PastMessage
from router.storage.layout import STATE
from router.text import Json
from router.toolbox.base import ToolSpec

MAX_FAULTS_SHOWN = 10
GUEST = "guest"

_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "x"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "0"), False)
_SPEAKER = re.compile(r"^(user|agent|assistant):[ \t]*", re.IGNORECASE | re.MULTILINE)
_NO_TOOL_WORDS = (NO_TOOL, "no", "false", "nothing", "no tool")
_SHORT_SLIPS = {"tools": "tool", "args": "arguments", "rout": "route", "routes": "route"}
MIN_CASES = 20


class Case(Struct, frozen=True):
    """A labelled message. `where` names its row, and a `private` one was a real turn.

    One `from_guest` was written on a channel, and may be in no prompt but its own. An empty
    `route`, `reply_contains` or `tool` is not checked.
    """

    where: str
    message: str
    route: str
    history: tuple[PastMessage, ...] = ()
    remember: bool | None = None
    reply_contains: str = ""
    private: bool = False
    from_guest: bool = False
    tool: str = ""
    arguments: Json = {}


def load_cases(
    path: Path,
    routes: Collection[str],
    agents: Collection[str],
    tools: Callable[[], Mapping[str, ToolSpec]] = dict,
) -> list[Case]:
    """The cases of a file. Every faulty row is found before any case is returned.

    `routes` are the valid labels. `tools` is called only if a case names a tool.
    """
    cases, faults, private = [], [], STATE in path.resolve().parts
    for where, row in read_rows(path):
        try:
            case = _case(where, row, private=private)
            if case.route and case.route not in agents:
                hint = suggestion(case.route, routes)
                raise ValueError(f"there is no agent '{case.route}'{hint}")
            if case.route and case.route not in routes:
                raise ValueError(f"{case.route} cannot be reached directly; choose another --agent")
            cases.append(case if case.tool in ("", NO_TOOL) else _fitted(case, tools()))
        except ValueError as error:
            faults.append(f"{path}, {where}: {error}")
    if faults or not cases:
        raise InputError("\n".join(first(faults, MAX_FAULTS_SHOWN)) or f"{path} holds no cases")
    return cases


def balanced(cases: Sequence[Case], limit: int | None) -> list[Case]:
    """At most `limit` cases, taking the routes in turn, since files are often sorted by route."""
    if limit is None or limit >= len(cases):
        return list(cases)
    by_route: dict[str, list[Case]] = {}
    for case in cases:
        by_route.setdefault(case.route, []).append(case)
    # Evenly spaced, since rows of one route are often sorted by subject too.
    share = -(-limit // len(by_route))
    spread = []
    for group in by_route.values():
        step = max(len(group) // share, 1)
        spread.append([case for start in range(step) for case in group[start::step]])
    return [case for case in chain.from_iterable(zip_longest(*spread)) if case][:limit]


def _case(where: str, row: object, *, private: bool) -> Case:
    if not isinstance(row, dict):
        raise ValueError("expected `message` and `route`")
    fields: Json = {column(key): value for key, value in row.items() if value not in (None, "")}
    for key in fields.keys() - COLUMNS:
        if (meant := _SHORT_SLIPS.get(key)) and meant not in fields:
            raise ValueError(f"unknown column '{key}' (did you mean '{meant}'?)")
        if (hint := suggestion(key, COLUMNS[2:])) and len(key) > 5 and key[:3] in hint:
            raise ValueError(f"unknown column '{key}'{hint}")
    message, route, wanted = (_text(fields, key) for key in ("message", "route", "reply_contains"))
    if not message:
        raise ValueError("it has no message")
    history, remember = _history(fields.get("history", [])), _flag(fields, "remember")
    tool, arguments = _expected_call(fields)
    if not (route or wanted or tool) and remember is None:
        raise ValueError("it has no route, and no other check")
    from_guest = _text(fields, "private").lower().partition(" ")[0] == GUEST
    private = from_guest or private or bool(_flag(fields, "private"))
    route = normalize("NFKC", route).lower()
    return Case(
        where, message, route, history, remember, wanted, private, from_guest, tool, arguments
    )


def _expected_call(fields: Json) -> tuple[str, Json]:
    tool, given = _text(fields, "tool"), fields.get("arguments", "")
    if tool.lower() in _NO_TOOL_WORDS:
        tool = NO_TOOL
    try:
        # YAML's dates become text, as they are in a call.
        text = given.strip() or "{}" if isinstance(given, str) else msgspec.json.encode(given)
        arguments = msgspec.json.decode(text, type=Json)
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
        example = '{"order_id": "7"}'
        raise ValueError(f"arguments must be a JSON object, such as {example} ({error})") from None
    if arguments and tool in ("", NO_TOOL):
        raise ValueError("it has arguments, but names no tool")
    return tool, arguments


def _fitted(case: Case, tools: Mapping[str, ToolSpec]) -> Case:
    """The case with its arguments read as a model's would be, so that 7 may stand for "7"."""
    if not (spec := tools.get(case.tool)):
        hint = suggestion(case.tool, tools) or "; see `reyn tools list`"
        raise ValueError(f"no agent that it can reach has a tool '{case.tool}'{hint}")
    known = spec.takes.plain.get("properties", {})
    is_closed = spec.parameters.get("additionalProperties", not known) is False
    for key in case.arguments:
        if is_closed and key not in known:
            raise ValueError(f"{case.tool} takes no argument '{key}'{suggestion(key, known)}")
    if case.reply_contains and not spec.read_only:
        log.warning("reply_contains is not checked in a case that ends at a call to %s", case.tool)
    return replace(case, arguments=case.arguments | spec.takes.fitted(case.arguments))


def _text(fields: Json, key: str) -> str:
    if isinstance(value := fields.get(key, ""), list | dict):
        raise ValueError(f"{key} must be text")
    return str(value).encode(errors="replace").decode().strip()


def _flag(fields: Json, key: str) -> bool | None:
    if (word := _text(fields, key).lower()) and word not in _TRUTH:
        raise ValueError(f"{key} is '{word}'; expected yes or no")
    return _TRUTH.get(word)


def _history(value: Any) -> tuple[PastMessage, ...]:
    """Lines that start `user:` and `agent:`, a list of texts in turn, or of {role, text}."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError("history starts with [ but is not a JSON list") from None
    elif isinstance(value, str):
        before, *parts = _SPEAKER.split(value.strip())
        if before:
            raise ValueError("history must be lines that start with `user:` or `agent:`")
        said = zip(parts[::2], parts[1::2], strict=True)
        value = [{"role": role, "text": text} for role, text in said]
    past = []
    for number, item in enumerate(value if isinstance(value, list) else [None]):
        match item:
            case str(text):
                role = ("user", "agent")[number % 2]
            case {"role": str(role), "text": str(text)} | {"role": str(role), "content": str(text)}:
                pass
            case _:
                raise ValueError("history must be a list of texts, or of {role, text}")
        past.append(PastMessage("user" if role.lower() == "user" else "agent", text.strip()))
    return tuple(past)


class Splits(NamedTuple):
    """A file's cases in three parts, which share no message."""

    fit: list[Case]
    choose: list[Case]
    held_out: list[Case]


def _key(case: Case) -> str:
    return " ".join(case.message.casefold().split()).strip(".!?")


def split(cases: Sequence[Case]) -> Splits:
    """About 3:1:1, by each message's hash, so that it keeps its place as the file grows."""
    splits = Splits([], [], [])
    places = (splits.fit, splits.fit, splits.fit, splits.choose, splits.held_out)
    for case in cases:
        places[int.from_bytes(sha256(_key(case).encode()).digest()) % len(places)].append(case)
    if len(set(map(_key, cases))) < MIN_CASES or not all(splits):
        needed = f"it takes {MIN_CASES} different messages or more, each with a route"
        raise InputError(f"too few cases to tune with: {needed}")
    return splits

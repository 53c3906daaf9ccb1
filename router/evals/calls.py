"""The calls of a case's turn, and whether they are what the case expects."""

import math
from collections.abc import Sequence
from unicodedata import normalize

from msgspec import Struct

from router.text import Json, clip, compact_json

# A case's `tool` when its turn must call none.
NO_TOOL = "none"
_MAX_SHOWN_TOKENS = 40


class ToolCall(Struct, frozen=True):
    """A call that a turn made. Its `arguments` include the defaults of those that were left out."""

    agent: str
    tool: str
    arguments: Json


def call_fault(tool: str, arguments: Json, calls: Sequence[ToolCall]) -> str:
    """Why no call is the one expected. It is empty if one is, or if `tool` asks for no check."""
    called = ", ".join(dict.fromkeys(call.tool for call in calls))
    if tool in ("", NO_TOOL):
        return f"called {called}, and should call no tool" if tool and calls else ""
    differences = [_differences(arguments, call.arguments) for call in calls if call.tool == tool]
    if not differences:
        return f"called {called or 'no tool'}, not {tool}"
    fewest = min(differences, key=len)
    return f"called {tool} with {' and '.join(fewest)}" if fewest else ""


def _differences(wanted: Json, given: Json) -> list[str]:
    wrong = (key for key, value in wanted.items() if not _matches(value, given.get(key)))
    return [f"{key} {_shown(given.get(key))}, not {_shown(wanted[key])}" for key in wrong]


def _shown(value: object) -> str:
    return clip(compact_json(value), _MAX_SHOWN_TOKENS)


def _matches(wanted: object, given: object) -> bool:
    """Of an object, at any depth, only the keys that are wanted count."""
    match wanted, given:
        case dict(), dict():
            return not _differences(wanted, given)
        case list(), list():
            return len(wanted) == len(given) and all(map(_matches, wanted, given))
        case str(), str():
            return _folded(wanted) == _folded(given)
        case (bool(), _) | (_, bool()):
            return wanted is given
        case float(), float():
            return math.isclose(wanted, given, rel_tol=1e-12)
    return wanted == given


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())

"""Reads a JSON object as models write them, passing over slips that have one possible meaning."""

import json
import re
from contextlib import suppress

from router.text import Json

_JSON = json.JSONDecoder(strict=False)
_TOKEN = re.compile(
    r"""\s*("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[\w.+-]+|[{}\[\]:,])""", re.DOTALL
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
# Signs that a backslash stands for itself: a drive, LaTeX, or a `\n` inside a path.
_LITERAL_BACKSLASHES = re.compile(
    r"\b[A-Za-z]:\\|\\[(\[]|\\n[a-z][\w.-]{0,99}\\[^n\"]|\\[^\w\s\"'][\w.*-]{0,99}\\n[a-z]"
)


def read_object(text: str, start: int) -> tuple[Json, int] | None:
    """The object at `start` and where it ends; None if it is cut short or its meaning in doubt."""
    with suppress(ValueError, RecursionError):
        return _JSON.raw_decode(text, start)
    with suppress(ValueError, RecursionError):
        strict, end = _made_strict(text, start)
        return _JSON.decode(strict), end
    return None


def _made_strict(text: str, position: int) -> tuple[str, int]:
    """Mends trailing commas, bare keys, single quotes, Python's constants and invalid escapes."""
    tokens: list[str] = []
    depth = 0
    while found := _TOKEN.match(text, position):
        token, position = found[1], found.end()
        if token[0] in "\"'":
            is_path = len(tokens) > 1 and tokens[-2].lower().endswith('path"') and tokens[-1] == ":"
            token = _strict_string(token[1:-1], is_path=is_path)
        elif token == ":" and tokens[-1].isidentifier():
            tokens[-1] = f'"{tokens[-1]}"'
        elif token in ("{", "["):
            depth += 1
        elif token in ("}", "]"):
            depth -= 1
            if tokens[-1] == ",":
                tokens.pop()
        tokens.append(_PYTHON_WORDS.get(token, token))
        if not depth:
            return " ".join(tokens), position
    raise ValueError("the object has no end")


def _strict_string(inside: str, *, is_path: bool) -> str:
    r"""An invalid escape keeps its backslash, so `\*`, `\d+` and `C:\Users` stay as written.

    Beside one, a valid escape may be meant as written too, as in `C:\Users\new`.
    """
    escapes = set(_ESCAPE.findall(inside)) - {"'"}
    valid = {escape for escape in escapes if len(escape) > 1 or escape in '"\\/bfnrt'}
    if invalid := escapes - valid:
        as_written = any(map(str.isalnum, invalid)) or _LITERAL_BACKSLASHES.search(inside)
        if is_path or (valid and as_written) or valid & set("\\bfrt"):
            raise ValueError("a backslash has two possible meanings")

    def strict(found: re.Match[str]) -> str:
        if found[0] == "\\'":
            return "'"
        return found[0] if found[1] in valid else json.dumps(found[0])[1:-1]

    return '"' + re.sub(f'{_ESCAPE.pattern}|"', strict, inside, flags=re.DOTALL) + '"'

"""Prints results on stdout and all else on stderr, with terminal control characters escaped."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

import msgspec

# Control characters but tab and newline, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


# Where results go, once they no longer go to sys.stdout.
_results: TextIO | None = None


def reserve_stdout() -> None:
    """From now on, whatever other code or its child processes print goes to stderr."""
    global _results
    if _results is None and sys.stdout is sys.__stdout__ and sys.stdout and sys.stderr:
        sys.stdout.flush()
        _results = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors)
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def discard_results() -> None:
    """After a closed pipe, so that the last flush does not fail as well."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), (_results or sys.stdout).fileno())


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str) -> None:
    print(printable(text), file=_results, flush=True)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def complain(problem: object) -> None:
    if isinstance(problem, OSError) and problem.strerror:
        problem = ": ".join(str(part) for part in (problem.filename, problem.strerror) if part)
    note(f"Error: {problem}")


def say_json(value: object) -> None:
    text = msgspec.json.encode(value).decode()
    print(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text), file=_results, flush=True)


def show(as_json: bool, value: object, text: str, nothing: str = "") -> None:
    """Print `value` as JSON, or else `text`; or if that is empty, note `nothing`."""
    if as_json:
        say_json(value)
    elif text:
        say(text)
    elif nothing:
        note(nothing)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))


def excerpt(text: str, length: int = 70) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


class _Notices(logging.Handler):
    """A log handler for stderr. With `once` nothing is said twice, however long the chat."""

    def __init__(self, once: bool) -> None:
        super().__init__()
        self._once = once
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = ("Warning: " if record.levelno >= logging.WARNING else "") + self.format(record)
        if text not in self._said:
            self._said.update([text] if self._once else [])
            with suppress(OSError):  # A full disk under the log must not fail a turn.
                note(text)


def show_notices(*, once: bool = True) -> None:
    logger = logging.getLogger("router")
    logger.handlers = [_Notices(once)]
    logger.setLevel(logging.INFO)

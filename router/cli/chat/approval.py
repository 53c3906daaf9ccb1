"""Asks the person at the terminal whether a write or a call may go ahead."""

import asyncio
import sys
import termios
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from router.access.approval import Approval
from router.cli import output
from router.text import printable_name, quote

MAX_SHOWN_CHARACTERS = 600


class Approver:
    """An `approve` callback that asks on the terminal. `pause` clears the screen meanwhile."""

    def __init__(self, pause: Callable[[], AbstractContextManager[object]] = nullcontext) -> None:
        self._pause = pause
        self._one_at_a_time = asyncio.Lock()

    async def __call__(self, approval: Approval) -> bool:
        loop, typed = asyncio.get_running_loop(), asyncio.Event()
        async with self._one_at_a_time:
            with self._pause():
                output.note(describe(approval))
                # What was typed ahead is no answer to a question not yet seen.
                termios.tcflush(sys.stdin, termios.TCIFLUSH)
                print("Allow it? [y/N] ", end="", file=sys.stderr, flush=True)
                loop.add_reader(sys.stdin, typed.set)
                try:
                    await typed.wait()
                finally:
                    loop.remove_reader(sys.stdin)
                return sys.stdin.readline().strip().lower() in ("y", "yes")


def describe(approval: Approval, *, whole: bool = False) -> str:
    """Every argument. The text of a file is shortened, unless it is wanted `whole`."""
    what = f"call {approval.tool}" if approval.op == "call" else f"{approval.op} {approval.path}"
    asker = "" if approval.user is None else f", for {approval.asker}"
    lines = [printable_name(f"{approval.agent} wants to {what.strip()}{asker}")]
    for name, value in (approval.arguments | approval.defaults).items():
        text = value if approval.path and isinstance(value, str) else quote(value)
        if approval.path and not whole and len(text) > MAX_SHOWN_CHARACTERS:
            text = f"{text[:MAX_SHOWN_CHARACTERS]}… ({len(text):,} characters in all)"
        if approval.path:
            lines += [f"  {name}:", *(f"  │ {line}" for line in text.split("\n"))]
        else:
            lines.append(f"  {printable_name(name)}: {text}")
    return "\n".join(lines)

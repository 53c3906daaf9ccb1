"""Asks the person at the terminal whether a write may go ahead."""

import asyncio
import sys
import termios
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from router.access.approval import Approval
from router.cli import output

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
                output.note(_request(approval))
                # What was typed ahead is no answer to a question not yet seen.
                termios.tcflush(sys.stdin, termios.TCIFLUSH)
                print("Allow it? [y/N] ", end="", file=sys.stderr, flush=True)
                loop.add_reader(sys.stdin, typed.set)
                try:
                    await typed.wait()
                finally:
                    loop.remove_reader(sys.stdin)
                return sys.stdin.readline().strip().lower() in ("y", "yes")


def _request(approval: Approval) -> str:
    """Each argument is shortened by itself, so that a long one cannot hide the next."""
    path = approval.path.replace("\n", "\\n")
    lines = [f"{approval.agent} wants to {approval.op} {path}"]
    for name, value in approval.arguments.items():
        if len(text := str(value)) > MAX_SHOWN_CHARACTERS:
            text = f"{text[:MAX_SHOWN_CHARACTERS]}… ({len(text):,} characters in all)"
        lines += [f"  {name}:", *(f"  │ {line}" for line in text.split("\n"))]
    return "\n".join(lines)

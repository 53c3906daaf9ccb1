"""Chat for pipes and scripts: replies on stdout, and nothing else there."""

import asyncio
import itertools
import sys
import threading
from collections.abc import AsyncIterator

import msgspec

from router.cli import narration, output
from router.cli.chat.approval import Approver, describe
from router.cli.chat.state import Chat
from router.errors import InputError, RouterError
from router.journal.events import Event
from router.models.base import Usage
from router.session.result import TurnResult
from router.text import Json


async def answer(chat: Chat, text: str) -> bool:
    """Run one turn, and say whether all of it went well."""
    approve = Approver() if sys.stdin.isatty() else None
    try:
        result = await chat.send(text, on_event=narrate, approve=approve)
    except RouterError as error:
        result = error.result or TurnResult(chat.session.agent, "", (), (str(error),), (), Usage())
    show_result(result, as_json=chat.as_json)
    return result.ok


def narrate(event: Event) -> None:
    if line := narration.progress_line(event):
        output.note(f"· {line}")


def show_result(result: TurnResult, *, as_json: bool) -> None:
    output.show(as_json, result_json(result), result.reply)
    for notice in result.notices:
        output.note(f"Note: {notice}")
    for approval in result.pending:
        output.note(describe(approval))
        output.note(f"To answer: reyn approvals approve {approval.id}, or deny {approval.id}")
    for failure in result.failures:
        output.complain(failure)


async def answer_all(chat: Chat, messages: list[str]) -> bool:
    """Answer `messages`, or else the lines of stdin."""
    if messages:
        return all([await answer(chat, text) for text in messages])
    all_ok = True
    async for line in _stdin_lines():
        try:
            shown = await chat.command(line)
        except RouterError as error:
            # What follows was meant for the agent or conversation that the command named.
            output.complain(f"{error}. The lines after it are not sent")
            return False
        if chat.finished:
            break
        if shown is None:
            all_ok &= await answer(chat, line)
        else:
            output.note(shown)
    return all_ok


def result_json(result: TurnResult) -> Json:
    plain = ("ok", "text", "reply", "failures", "notices", "agent", "chain_id", "route", "usage")
    delegations = [
        msgspec.structs.asdict(d) | {"result": d.result and result_json(d.result)}
        for d in result.delegations
    ]
    facts = {key: getattr(result, key) for key in (*plain, "decisions", "op_results")}
    return facts | {"delegations": delegations, "pending": [a.as_json() for a in result.pending]}


async def _stdin_lines() -> AsyncIterator[str]:
    """Read on a daemon thread, so that Ctrl-C need not wait for another line."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()
    # Its own reader: a daemon thread blocked in sys.stdin would abort the interpreter's exit.
    stdin = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115

    def read() -> None:
        loop.call_soon_threadsafe(lines.put_nowait, stdin.readline())

    for number in itertools.count(1):
        threading.Thread(target=read, daemon=True).start()
        if not (raw := await lines.get()):
            return
        try:
            line = raw.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            fault = "not UTF-8 text; it and the rest are not sent"
            raise InputError(f"stdin, line {number}: {fault}") from None
        if line.strip():
            yield line

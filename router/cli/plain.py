"""Chat for pipes and scripts: replies on stdout, and nothing else there."""

import asyncio
import itertools
import sys
import threading
from collections.abc import AsyncIterator

import msgspec

from router.cli import narration, output
from router.cli.approval import Approver
from router.cli.chatting import Chat
from router.errors import InputError, RouterError
from router.messages import Event, Json, TurnResult, Usage


async def answer(chat: Chat, text: str, *, as_json: bool) -> bool:
    """Run one turn, and say whether all of it went well."""
    events: list[Event] = []

    def narrate(event: Event) -> None:
        events.append(event)
        if line := narration.progress_line(event):
            output.note(f"· {line}")

    try:
        result = await chat.send(
            text, on_event=narrate, approve=Approver() if sys.stdin.isatty() else None
        )
    except RouterError as error:
        chain_id = events[0].data["chain_id"] if events else ""
        usage = sum(map(Usage.of, events), Usage())
        result = TurnResult(chat.conversation.agent, chain_id, (), (str(error),), (), usage)
    if as_json:
        output.say_json(result_json(result))
    elif result.reply:
        output.say(result.reply)
    for failure in result.failures:
        output.complain(failure)
    return result.ok


async def answer_lines(chat: Chat, *, as_json: bool) -> bool:
    all_ok = True
    async for line in _stdin_lines():
        try:
            shown = chat.command(line)
        except RouterError as error:
            # What follows was meant for the agent or conversation that the command named.
            output.complain(f"{error}. The lines after it are not sent")
            return False
        if chat.finished:
            break
        if shown is None:
            all_ok &= await answer(chat, line, as_json=as_json)
        else:
            output.note(shown)
    return all_ok


def result_json(result: TurnResult) -> Json:
    plain = ("ok", "text", "reply", "failures", "agent", "chain_id", "route", "usage")
    delegations = [
        msgspec.structs.asdict(d) | {"result": d.result and result_json(d.result)}
        for d in result.delegations
    ]
    facts = {key: getattr(result, key) for key in (*plain, "decisions", "op_results")}
    return facts | {"delegations": delegations}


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
            raise InputError(
                f"stdin, line {number}: not UTF-8 text; it and the rest are not sent"
            ) from None
        if line.strip():
            yield line

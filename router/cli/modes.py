"""The three ways to run a chat: live, recorded and replayed."""

import asyncio
import sys
from pathlib import Path
from typing import Any, NamedTuple

from router.cli import output, plain
from router.cli.chatting import Chat
from router.config import STRONGER_MODEL
from router.dispatch.conversation import Conversation
from router.layout import Layout
from router.messages import TurnResult
from router.project import Project


class Wishes(NamedTuple):
    agent: str | None
    messages: tuple[str, ...]
    conversation: str
    model: str | None
    as_json: bool


def live(wishes: Wishes, root: Path) -> bool:
    project = Project.open(root, model=wishes.model)
    chat = Chat(project, project.session(wishes.agent, wishes.conversation))
    return asyncio.run(_converse(chat, wishes))


def record(wishes: Wishes, file: Path, origin: Layout, *, private_state: bool) -> bool:
    from router.replay.player import recording

    with recording(file, origin, wishes.model, private_state=private_state) as tape:
        start = (
            "your memory, histories and workspaces, which the file will hold"
            if private_state
            else "empty memory, history and workspaces (--with-state uses yours)"
        )
        output.note(f"Recording in a throwaway copy of the project, from {start}.")
        if file.suffix not in (".yaml", ".yml"):
            output.note("pytest collects a cassette only if its name ends in .yaml.")
        project, is_new = tape.open_project(), not file.exists()
        if not is_new:
            output.note(f"{file} exists, and is replaced when this chat ends.")

        async def send(conversation: Conversation, text: str, **callbacks: Any) -> TurnResult:
            known = len(tape.losses)
            try:
                return await tape.send(conversation, text, **callbacks)
            finally:
                for loss in tape.losses[known:]:
                    output.note(
                        f"Warning: {loss}.{' Recording stops here.' if tape.stopped else ''}"
                    )
                # With no old file to protect, a closed terminal need not lose the turns so far.
                if is_new:
                    tape.save()

        chat = Chat(project, project.session(wishes.agent, wishes.conversation), send)
        ok = asyncio.run(_converse(chat, wishes))
        if (is_new or not tape.losses) and tape.save():
            output.note(f"Turns recorded in {file}: {len(tape.new.turns)}")
        else:
            output.note(f"{file} is not written.")
    return ok and not tape.stopped


def replay(wishes: Wishes, file: Path, origin: Layout | None) -> bool:
    """Answers the messages given, or else the recorded ones."""
    from router.replay.player import playing

    async def run() -> bool:
        turns = tape.recorded.turns if tape.recorded else []
        project = tape.open_project()
        agent = wishes.agent or (turns[0].agent if turns else None)
        chat = Chat(project, project.session(agent, wishes.conversation), tape.send)
        ok, remedy, tape.remedy = True, tape.remedy, ""  # It cannot help with other messages.
        if wishes.messages or not sys.stdin.isatty():
            ok = await _answer_all(chat, wishes)
        if ok and not tape.requests:
            tape.remedy = remedy
            for turn in turns:
                chat.conversation = project.session(turn.agent, turn.conversation)
                output.note(f"{turn.agent}> {turn.user}")
                ok &= await plain.answer(chat, turn.user, as_json=wishes.as_json)
        tape.assert_finished()
        return ok

    with playing(file, origin, model=wishes.model) as tape:
        return asyncio.run(run())


async def _converse(chat: Chat, wishes: Wishes) -> bool:
    async with chat.project:
        if chat.conversation.model.embedded and not (wishes.model or chat.project.settings.model):
            output.note(f"Using a small embedded model. For a stronger one: {STRONGER_MODEL}.")
        if wishes.messages or wishes.as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
            return await _answer_all(chat, wishes)
        from router.cli.terminal import Terminal

        await Terminal(chat).run()
        return True


async def _answer_all(chat: Chat, wishes: Wishes) -> bool:
    if not wishes.messages:
        return await plain.answer_lines(chat, as_json=wishes.as_json)
    outcomes = [await plain.answer(chat, text, as_json=wishes.as_json) for text in wishes.messages]
    return all(outcomes)

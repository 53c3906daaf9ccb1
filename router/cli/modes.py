"""The three ways to run a chat: live, recorded and replayed."""

import asyncio
import sys
from pathlib import Path
from typing import NamedTuple

from router.cli import output, plain
from router.cli.chatting import Chat
from router.config import STRONGER_MODEL
from router.errors import ModelError
from router.layout import Layout
from router.project import Project


class Wishes(NamedTuple):
    agent: str | None
    message: str | None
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
        project = tape.open_project()
        chat = Chat(project, project.session(wishes.agent, wishes.conversation), tape.send)
        ok = asyncio.run(_converse(chat, wishes))
        if error := tape.provider_error:
            raise ModelError(f"{file} is not written, since the model failed: {error}")
        if tape.new.turns and tape.save():
            output.note(f"Recorded {len(tape.new.turns)} turn(s) in {file}")
        else:
            output.note(f"Nothing was recorded, so {file} is not written.")
    return ok


def replay(wishes: Wishes, file: Path, origin: Layout | None) -> bool:
    """Answers the messages given, or else the recorded ones."""
    from router.replay.player import playing

    async def run() -> bool:
        turns = tape.recorded.turns if tape.recorded else []
        project = tape.open_project()
        agent = wishes.agent or (turns[0].agent if turns else None)
        chat = Chat(project, project.session(agent, wishes.conversation), tape.send)
        ok = True
        if wishes.message is not None:
            ok = await plain.answer(chat, wishes.message, as_json=wishes.as_json)
        elif not sys.stdin.isatty():
            ok = await plain.answer_lines(chat, as_json=wishes.as_json)
        for turn in [] if tape.requests or not ok else turns:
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
        if wishes.message is not None:
            return await plain.answer(chat, wishes.message, as_json=wishes.as_json)
        if wishes.as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
            return await plain.answer_lines(chat, as_json=wishes.as_json)
        from router.cli.terminal import Terminal

        await Terminal(chat).run()
        return True

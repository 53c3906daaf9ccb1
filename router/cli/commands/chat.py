"""`reyn chat`: live, recorded or replayed."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from router.cli import output
from router.cli.chat import plain
from router.cli.chat.piped import with_piped_text
from router.cli.chat.state import Chat
from router.cli.hosting import host_tools
from router.cli.options import AsJson, Conversation, ModelName, ProjectDir, flag, value
from router.project import Project
from router.replay.player import is_own, local_project, playing, recording
from router.replay.recorder import Recorder
from router.scaffold import create_project, existing_project
from router.session.result import TurnResult
from router.session.session import Session
from router.settings import STRONGER_MODEL
from router.storage.layout import MAIN_CONVERSATION, SETTINGS_FILES, find_root
from router.toolbox.foreign import keep_async_tools_apart

_SEND = value("VALUE", "Send this and exit; repeatable.", "--message", "-m")
_RECORD = value("FILE", "Chat in a throwaway copy, and save it as a cassette.")
_WITH_STATE = flag("--with-state", help="Record from your memory, histories and workspaces.")
_NOBODY_TO_ASK = (
    "This turn is recorded as waiting, and its approval ends with the throwaway copy."
    " To record an answer, run this in a terminal."
)


def run(
    agent: Annotated[str | None, typer.Argument(help="Who to talk to.  [default: default]")] = None,
    messages: Annotated[list[str] | None, _SEND] = None,
    named: Annotated[str | None, value("NAME", "The same as AGENT.", "--agent")] = None,
    conversation: Conversation = MAIN_CONVERSATION,
    model: ModelName = None,
    as_json: AsJson = False,
    record: Annotated[Path | None, _RECORD] = None,
    with_state: Annotated[bool, _WITH_STATE] = False,
    replay: Annotated[Path | None, value("FILE", "Answer from a cassette, offline.")] = None,
    project: ProjectDir = None,
) -> None:
    if agent and (named or " " in agent):
        raise typer.BadParameter("name one agent; a message goes after -m")
    if record and replay:
        raise typer.BadParameter("use --record or --replay, not both")
    if with_state and not record:
        raise typer.BadParameter("--with-state goes with --record")
    agent, messages = named or agent, with_piped_text(messages or [])
    if replay:
        host_tools()
        origin = local_project(replay, project)
        with playing(
            replay, origin, model=model, is_own_project=is_own(origin, project)
        ) as recorder:
            agent = agent or recorder.recorded_turns[0].agent
            opened = recorder.open_project()
            chat = Chat(opened, opened.session(agent, conversation), as_json, recorder.send)
            ok = asyncio.run(_replay(chat, messages, recorder))
    elif record:
        origin = existing_project(_root(project))
        with recording(record, origin, model, private_state=with_state) as recorder:
            opened = recorder.open_project()
            chat = Chat(opened, opened.session(agent, conversation), as_json)
            ok = _record(chat, messages, recorder, private_state=with_state)
    else:
        opened = Project.open(_root(project), model=model)
        chat = Chat(opened, opened.session(agent, conversation), as_json)
        ok = asyncio.run(_converse(chat, messages, model))
    if not ok:
        sys.exit(1)


def _root(folder: Path | None) -> Path:
    root = folder or find_root(Path.cwd()) or Path.cwd()
    # A folder that does not exist is more likely a slip than a wish for a new project.
    if root.is_dir() and not (root / SETTINGS_FILES[0]).exists():
        output.note(f"Created a project in {create_project(root).root}")
    return root


async def _converse(chat: Chat, messages: list[str], model: str | None) -> bool:
    async with chat.project:
        if not (model or chat.project.settings.model) and chat.session.model.runs_locally:
            output.note(f"Using a small embedded model. For a stronger one: {STRONGER_MODEL}.")
        if messages or chat.as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
            host_tools()
            return await plain.answer_all(chat, messages)
        keep_async_tools_apart()
        from router.cli.chat.terminal import Terminal  # Rich and prompt_toolkit load slowly.

        await Terminal(chat).run()
        return True


def _record(chat: Chat, messages: list[str], recorder: Recorder, *, private_state: bool) -> bool:
    file, start = recorder.path, "empty memory, history and workspaces (--with-state uses yours)"
    if private_state:
        start = "your memory, histories and workspaces, which the file will hold"
    output.note(f"Recording in a throwaway copy of the project, from {start}.")
    if any(profile.tools for profile in chat.project.registry.current().profiles.values()):
        output.note("Tools are not copies: they run for real, and their effects stay.")
    if file.suffix not in (".yaml", ".yml"):
        output.note("pytest collects a cassette only if its name ends in .yaml.")
    if not (is_new := not file.exists()):
        output.note(f"{file} exists, and is replaced when this chat ends.")

    async def send(session: Session, text: str, **callbacks: Any) -> TurnResult:
        known = len(recorder.losses)
        try:
            result = await recorder.send(session, text, **callbacks)
            if result.pending:
                output.note(_NOBODY_TO_ASK)
            return result
        finally:
            for loss in recorder.losses[known:]:
                output.note(f"Warning: {loss}.{' Recording stops here.' * recorder.stopped}")
            # With no old file to protect, a closed terminal need not lose the turns so far.
            if is_new:
                recorder.save()

    chat.run_turn = send
    ok = asyncio.run(_converse(chat, messages, recorder.new.model))
    if (is_new or not recorder.losses) and recorder.save():
        output.note(f"Turns recorded in {file}: {len(recorder.new.turns)}")
    else:
        output.note(f"{file} is not written.")
    return ok and not recorder.stopped


async def _replay(chat: Chat, messages: list[str], recorder: Recorder) -> bool:
    """Answer the messages given, or else the recorded ones."""
    ok, remedy, recorder.remedy = True, recorder.remedy, ""  # It cannot help with other messages.
    if messages or not sys.stdin.isatty():
        ok = await plain.answer_all(chat, messages)
    if ok and not recorder.requests:
        recorder.remedy = remedy
        for turn in recorder.recorded_turns:
            chat.session = chat.project.session(turn.agent, turn.conversation)
            output.note(f"{turn.agent}> {turn.user}")
            ok &= await plain.answer(chat, turn.user)
    recorder.assert_finished()
    return ok

"""`reyn chat`: live, recorded or replayed."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from router.cli import output
from router.cli.chat import plain
from router.cli.chat.piped import with_files, with_piped_text
from router.cli.chat.state import Chat
from router.cli.hosting import host_tools
from router.cli.options import (
    AsJson,
    Channel,
    Conversation,
    ModelName,
    ProjectDir,
    User,
    flag,
    value,
)
from router.cli.people import channel_named
from router.project import Project
from router.records.conversations import conversations_of
from router.replay.player import is_own, local_project, playing, recording, session_of
from router.replay.recorder import Recorder
from router.scaffold import create_project, existing_project
from router.session.result import TurnResult
from router.session.session import Session
from router.settings import STRONGER_MODEL
from router.storage.layout import MAIN_CONVERSATION, SETTINGS_FILES, find_root
from router.toolbox.foreign import keep_async_tools_apart

_SEND = value("VALUE", "Send this and exit; repeatable.", "--message", "-m")
_FILE = value("PATH", "Add this text to the first message; repeatable.", "--file")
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
    attached: Annotated[list[Path] | None, _FILE] = None,
    conversation: Conversation = MAIN_CONVERSATION,
    resume: Annotated[bool, flag("--continue", help="Go on with the latest conversation.")] = False,
    user: User = None,
    channel: Channel = None,
    model: ModelName = None,
    as_json: AsJson = False,
    record: Annotated[Path | None, _RECORD] = None,
    with_state: Annotated[bool, _WITH_STATE] = False,
    replay: Annotated[Path | None, value("FILE", "Answer from a cassette, offline.")] = None,
    project: ProjectDir = None,
) -> None:
    if agent and (named or " " in agent):
        raise typer.BadParameter("name one agent; a message goes after -m")
    is_main = conversation == MAIN_CONVERSATION
    misuses = {
        "use --record or --replay, not both": record and replay,
        "--with-state goes with --record": with_state and not record,
        "--with-state records the owner's state, and takes no --user": with_state and user,
        "--continue takes no --conversation": resume and not is_main,
        "--continue takes no --record or --replay": resume and (record or replay),
        "--file goes with -m": attached and not messages,
    }
    if misuse := next((words for words, is_so in misuses.items() if is_so), None):
        raise typer.BadParameter(misuse)
    agent, messages = named or agent, with_piped_text(with_files(messages or [], attached or []))

    def session(opened: Project) -> Session:
        chosen = opened.session(agent, conversation, user=user, channel=channel_named(channel))
        return _latest(opened, chosen, agent) if resume else chosen

    if replay:
        host_tools()
        origin = local_project(replay, project)
        with playing(
            replay, origin, model=model, is_own_project=is_own(origin, project)
        ) as recorder:
            agent = agent or recorder.recorded_turns[0].agent
            opened = recorder.open_project()
            chat = Chat(opened, session(opened), as_json, recorder.send)
            ok = asyncio.run(_replay(chat, messages, recorder))
    elif record:
        origin = existing_project(_root(project))
        with recording(record, origin, model, private_state=with_state) as recorder:
            opened = recorder.open_project()
            chat = Chat(opened, session(opened), as_json)
            ok = _record(chat, messages, recorder, private_state=with_state)
    else:
        opened = Project.open(_root(project), model=model)
        chat = Chat(opened, session(opened), as_json)
        ok = asyncio.run(_converse(chat, messages, model))
    if not ok:
        sys.exit(1)


def _latest(project: Project, session: Session, agent: str | None) -> Session:
    """Their conversation that was last written to, with `agent` if one is named."""
    stored = conversations_of(project.layout, session.sender.key).values()
    for found in sorted(stored, key=lambda conversation: conversation.updated, reverse=True):
        spoken_to = [m["agent"] for m in found.messages() if agent in (None, m["agent"])]
        if spoken_to and spoken_to[-1] in project.registry.current().profiles:
            latest = project.session(spoken_to[-1], found.id, session.sender)
            if latest.history.path in found.files.values():  # A guest's is not the owner's.
                output.note(f"Going on with the conversation {output.excerpt(found.id)}.")
                return latest
    return session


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
            chat.session = session_of(chat.project, turn)
            output.note(f"{turn.agent}> {turn.user}")
            ok &= await plain.answer(chat, turn.user)
    recorder.assert_finished()
    return ok

"""The interactive chat."""

import asyncio
import os
import signal
import sys
import termios
import tty
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings
from rich.console import Console
from rich.live import Live
from rich.text import Text

from router.cli import narration
from router.cli.chat.approval import Approver
from router.cli.chat.rendering import TurnInProgress, markdown
from router.cli.chat.state import COMMANDS, Chat
from router.cli.output import printable
from router.errors import RouterError
from router.journal.events import Event, ModelCalled
from router.project import Project
from router.storage import files

KEYS = "Alt-Enter or Ctrl-J adds a line · Ctrl-C cancels a turn · Ctrl-D leaves"
_MARK_PASTES, _UNMARK_PASTES = "\x1b[?2004h", "\x1b[?2004l"


class Terminal:
    """A prompt with history and completion, and replies drawn as they stream."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._console = Console(highlight=False)
        self._input: PromptSession[str] = PromptSession(
            history=_InputHistory(chat.project),
            completer=_CommandCompleter(chat.project),
            key_bindings=_line_breaks(),
            prompt_continuation=lambda width, *_: " " * width,
            reserve_space_for_menu=0,
        )
        self._warming: asyncio.Task[None] | None = None

    async def run(self) -> None:
        session = self._chat.session
        if session.model.runs_locally:
            # Before the prompt appears, since a download draws progress bars.
            await session.open_model()
        self._line(f"{session.agent} on {session.model.name} · /help for commands", "dim")
        self._warm_up()
        while not self._chat.finished:
            prompt = [("bold ansicyan", f"{self._chat.session.agent}> ")]
            try:
                line = await self._input.prompt_async(prompt)  # type: ignore[arg-type]
                if line.strip():
                    await self._handle(line)
            except KeyboardInterrupt:
                self._line("/quit or Ctrl-D leaves.", "dim")
            except EOFError:
                break
            except (RouterError, OSError) as error:
                self._line(f"Error: {error}\n", "red")

    async def _handle(self, line: str) -> None:
        before = self._chat.session.agent
        shown = await self._chat.command(line)
        if shown is None:
            await self._cancellable(self._turn(line))
        elif shown:
            self._line(f"{shown}\n\n{KEYS}\n" if line.strip() == "/help" else f"{shown}\n")
        if self._chat.session.agent != before:
            self._warm_up()

    async def _turn(self, text: str) -> None:
        view = TurnInProgress()

        def on_event(event: Event) -> None:
            if isinstance(event.typed(), ModelCalled):
                view.waiting_for(f"{event.data['agent']} is thinking")
            elif line := narration.progress_line(event):
                self._line(f"· {line}", "dim")

        def draw() -> None:
            live = Live(view, console=self._console, transient=True, refresh_per_second=12)
            screen.enter_context(_keeping_keys())
            screen.enter_context(live)

        @contextmanager
        def paused() -> Iterator[None]:
            screen.close()
            try:
                yield
            finally:
                draw()

        with ExitStack() as screen:
            draw()
            ask = Approver(paused)
            result = await self._chat.send(text, on_event=on_event, on_text=view.add, approve=ask)
        if result.reply:
            self._console.print(markdown(result.reply))
        for failure in result.failures:
            self._line(f"Error: {failure}", "red")
        self._console.print()

    async def _cancellable(self, turn: Coroutine[Any, Any, None]) -> None:
        task, loop = asyncio.create_task(turn), asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, task.cancel)
        try:
            await task
        except asyncio.CancelledError:
            self._line("Cancelled.\n", "yellow")
        finally:
            loop.remove_signal_handler(signal.SIGINT)

    def _warm_up(self) -> None:
        """Use the time that the user takes to type. A fault will show at the first turn."""

        async def quietly() -> None:
            with suppress(RouterError, OSError):
                await self._chat.session.warm_up()

        self._warming = asyncio.create_task(quietly())

    def _line(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style=style), soft_wrap=True)


@contextmanager
def _keeping_keys() -> Iterator[None]:
    """What is typed during a turn waits, unseen, for the next prompt, and means the same there."""
    modes, quiet = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    quiet[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON)
    quiet[tty.IFLAG] &= ~termios.ICRNL  # Or Enter would arrive as Ctrl-J, which adds a line.
    termios.tcsetattr(sys.stdin, termios.TCSANOW, quiet)
    print(_MARK_PASTES, end="", flush=True)
    try:
        yield
    finally:
        print(_UNMARK_PASTES, end="", flush=True)
        termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)


class _InputHistory(FileHistory):
    """The lines typed so far, in a private file and without their secrets."""

    def __init__(self, project: Project) -> None:
        os.close(files.open_creating(project.layout.input_history, os.O_RDONLY))
        super().__init__(project.layout.input_history)
        self._redact = project.secrets.redact

    def store_string(self, string: str) -> None:
        super().store_string(self._redact(string).encode(errors="replace").decode())


class _CommandCompleter(Completer):
    def __init__(self, project: Project) -> None:
        self._project = project

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        command, space, word = document.text_before_cursor.rpartition(" ")
        choices: Iterable[str] = ()
        if not space and word.startswith("/"):
            choices = COMMANDS
        elif command == "/attach":
            with suppress(RouterError):
                choices = self._project.registry.current().profiles
        return [Completion(choice, -len(word)) for choice in choices if choice.startswith(word)]


def _line_breaks() -> KeyBindings:
    bindings = KeyBindings()
    for keys in (["escape", "enter"], ["c-j"]):
        bindings.add(*keys)(lambda event: event.current_buffer.insert_text("\n"))
    return bindings

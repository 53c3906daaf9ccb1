"""The interactive chat."""

import asyncio
import os
import re
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from markdown_it import MarkdownIt
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from router.cli import narration
from router.cli.chat.approval import Approver
from router.cli.chat.state import COMMANDS, Chat
from router.cli.output import printable
from router.errors import RouterError
from router.journal.events import Event, ModelCalled
from router.project import Project
from router.storage import files

_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable(["reference", "inline"])
# Code and links are left alone. Rich would drop `List<int>` as HTML and `[1]: x` as a reference,
# and __init__.py is more common than that way of writing bold.
_LITERAL = re.compile(r"((`+).+?\2|<https?:[^ >]+>|\\.)|<|__|(?<=\]):")
KEYS = "Alt-Enter or Ctrl-J adds a line · Ctrl-C cancels a turn · Ctrl-D leaves"
_MARK_PASTES, _UNMARK_PASTES = "\x1b[?2004h", "\x1b[?2004l"


class Terminal:
    """A prompt with history and completion, and replies drawn as they stream."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._console = Console(highlight=False)
        self._input: PromptSession[str] = PromptSession(
            # What a person types must not outlast their erasure, nor come up for the owner.
            history=_InputHistory(chat.project) if chat.session.sender.is_owner else None,
            completer=WordCompleter(self._completions, WORD=True),
            complete_while_typing=False,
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
            await self._cancellable_turn(line)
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
        for notice in result.notices:
            self._line(f"Note: {notice}", "yellow")
        for failure in result.failures:
            self._line(f"Error: {failure}", "red")
        self._console.print()

    async def _cancellable_turn(self, text: str) -> None:
        task, loop = asyncio.create_task(self._turn(text)), asyncio.get_running_loop()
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

    def _completions(self) -> list[str]:
        typed = self._input.default_buffer.document.text_before_cursor
        if re.fullmatch(r"/attach \S*", typed):
            with suppress(RouterError):
                return list(self._chat.project.registry.current().profiles)
        return list(COMMANDS) if re.fullmatch(r"/\S*", typed) else []

    def _line(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style=style), soft_wrap=True)


def markdown(text: str) -> Markdown:
    """Rendered with its line breaks kept."""

    def escape(found: re.Match[str]) -> str:
        return found[1] or "".join(f"\\{character}" for character in found[0])

    lines = (text := printable(text)).split("\n")
    for token in _BLOCKS.parse(text):
        for number in range(*token.map) if token.type == "inline" and token.map else ():
            lines[number] = _LITERAL.sub(escape, lines[number]) + "  "
    return Markdown("\n".join(lines), code_theme="ansi_dark", hyperlinks=False)


class TurnInProgress:
    """A live view: a spinner, then the reply's end. Lines that scroll away cannot be redrawn."""

    def __init__(self) -> None:
        self.text = ""
        self._spinner = Spinner("dots", style="cyan")

    def add(self, piece: str) -> None:
        self.text += piece

    def waiting_for(self, what: str) -> None:
        self._spinner.update(text=Text(what, style="dim"))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self.text:
            yield self._spinner
            return
        lines = console.render_lines(markdown(self.text), options, pad=False)
        for line in lines[-max(options.size.height - 2, 1) :]:
            yield from line
            yield Segment.line()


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


def _line_breaks() -> KeyBindings:
    bindings = KeyBindings()
    for keys in (["escape", "enter"], ["c-j"]):
        bindings.add(*keys)(lambda event: event.current_buffer.insert_text("\n"))
    return bindings

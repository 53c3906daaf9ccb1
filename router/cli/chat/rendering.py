"""A turn on a terminal: the reply as Markdown while it streams, under a spinner."""

import re

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from router.cli.output import printable

_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable(["reference", "inline"])
# Code and links are left alone. Rich would drop `List<int>` as HTML and `[1]: x` as a reference,
# and __init__.py is more common than that way of writing bold.
_LITERAL = re.compile(r"((`+).+?\2|<https?:[^ >]+>|\\.)|<|__|(?<=\]):")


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

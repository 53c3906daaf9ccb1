"""A turn on a terminal: the reply as Markdown while it streams, under a spinner."""

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from router.cli.output import printable

# With HTML on, Rich would drop text such as `List<int>`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.disable(["reference"])


def markdown(text: str) -> Markdown:
    rendered = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    rendered.parsed = _PARSER.parse(printable(text))
    for token in (child for block in rendered.parsed for child in block.children or ()):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.markup == "__":  # More often __init__.py than bold.
            token.type, token.content = "text", "__"
    return rendered


class TurnInProgress:
    """Shows the end of a long reply, since lines that scroll away cannot be redrawn."""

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

"""Who said what in a reply: labelling an agent's words, and keeping a label from being forged."""

import html
import re
from collections.abc import Collection, Iterator

from msgspec import Struct

WAS_CUT = "the last exchange was too long to keep whole, so the model saw only its start and end"
_LABEL = re.compile(r"[^\w\[>]*\[[*_`]*([\w-]+?)[*_`]*\](?!\()")
_MAY_BECOME_A_LABEL = re.compile(r"[^\w\[&>]*([\[&].{0,200})?")


class Answer(Struct, frozen=True):
    """One agent's words for the user."""

    agent: str
    text: str

    @property
    def attributed(self) -> str:
        """The text after its author's name. A Markdown block needs a line of its own."""
        starts_block = self.text[:1] in "#`~>|*+-" or self.text[:1].isdigit()
        return f"[{self.agent}]" + ("\n" if starts_block else " ") + self.text


def unlabelled(text: str, agents: Collection[str]) -> str:
    """A model's words, with any line that starts as an agent's label made a quotation."""
    if "[" not in text and "&" not in text:
        return text
    return "".join(f"> {line}" if label else line for line, label in _lines(text, agents))


def settled(text: str, agents: Collection[str]) -> str:
    """Like `unlabelled` for a text that is still growing: a line waits while it may become one."""
    last = text[max(text.rfind("\n"), 0) :].splitlines(True)[-1:]
    if last and _MAY_BECOME_A_LABEL.fullmatch(last[0]):
        text = text.removesuffix(last[0])
    return unlabelled(text, agents)


def split_off_failures(text: str) -> tuple[str, list[str]]:
    """A reply without the runtime's paragraphs at its end, as far as the text alone tells them."""
    paragraphs, failures = text.split("\n\n"), []
    while paragraphs and paragraphs[-1].startswith("Error: "):
        failures.append(paragraphs.pop().removeprefix("Error: "))
    return "\n\n".join(paragraphs).removesuffix(f"\n\nNote: {WAS_CUT}"), failures[::-1]


def answers_in(text: str, speaker: str, agents: Collection[str]) -> list[Answer]:
    """Who said what in a reply of `speaker`."""
    parts: list[tuple[str, list[str]]] = [(speaker, [])]
    for line, label in _lines(text, agents):
        if label and line.startswith(f"[{label}]"):
            parts.append((label, []))
            line = line.removeprefix(f"[{label}]")
        parts[-1][1].append(line)
    answers = (Answer(agent, "".join(lines).strip()) for agent, lines in parts)
    return [answer for answer in answers if answer.text]


def _lines(text: str, agents: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each line, and the agent whose label it starts with. In code, `[name]` alone is a section."""
    in_code = False
    for line in text.splitlines(True):
        in_code ^= line.lstrip().startswith("```")
        found = _LABEL.match(
            shown := html.unescape(line).replace("\\", "")
        )  # As Markdown shows it.
        is_label = found and found[1].lower() in agents
        is_section = found and in_code and not shown[found.end() :].strip()
        yield line, found[1] if found and is_label and not is_section else ""

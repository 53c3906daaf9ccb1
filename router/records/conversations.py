"""The stored conversations of a person, or those of the owner and the guests."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from router.errors import InputError, suggestion
from router.journal.history import History, Line
from router.storage.layout import MAIN_CONVERSATION, Layout, file_stem
from router.text import Json


class StoredConversation(Struct, frozen=True):
    """A conversation, with the history of each agent that took part, by the agent's folder."""

    stem: str
    files: dict[str, Path]

    def lines(self) -> Iterator[tuple[str, Line]]:
        """Every line of each agent, oldest first."""
        for agent, file in self.files.items():
            yield from ((agent, line) for line in reversed(list(History(file).newest_first())))

    def messages(self) -> list[Json]:
        """What the user and the agents that they wrote to said to each other."""
        said = [
            {"time": line.ts, "agent": agent, "role": line.role, "text": line.text}
            for agent, line in self.lines()
            if line.text and line.role != "summary" and "source" not in line.meta
        ]
        return sorted(said, key=lambda message: message["time"])

    @property
    def id(self) -> str:
        """As it was given. A guest's, which names them too, goes by the name of its files."""
        given = (line.meta.get("conversation") for _, line in self.lines())
        id = (
            self.stem if file_stem(self.stem) == self.stem else next(filter(None, given), self.stem)
        )
        return self.stem if id.startswith('["') else str(id)

    @property
    def updated(self) -> datetime:
        return max(map(_last_written, self.files.values()))

    def summary(self) -> Json:
        messages = self.messages()
        first = next(iter(messages), {"agent": min(self.files), "text": ""})
        about = {"id": self.id, "agent": first["agent"], "messages": len(messages)}
        return about | {
            "updated": self.updated.isoformat(timespec="seconds"),
            "start": first["text"],
        }


def stored_in(*homes: Path) -> dict[str, StoredConversation]:
    """The conversations in these folders of agents, by the stem of their files."""
    files: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    for home in homes:
        for file in home.glob("*/history.jsonl"):
            files[MAIN_CONVERSATION][file.parent.name] = file
        for file in home.glob("*/conversations/*.jsonl"):
            files[file.stem][file.parts[-3]] = file
    return {stem: StoredConversation(stem, found) for stem, found in files.items()}


def conversations_of(layout: Layout, person: str = "") -> dict[str, StoredConversation]:
    """`person` is a key. Without one, those of removed agents are included."""
    if person:
        return stored_in(layout.person(person) / "agents")
    return stored_in(layout.agents, layout.archive)


def find(layout: Layout, person: str, id: str) -> StoredConversation:
    stored = conversations_of(layout, person)
    if not (found := stored.get(file_stem(id)) or stored.get(id)):
        hint = suggestion(id, stored) or "; see `reyn conversations list`"
        raise InputError(f"there is no conversation '{id[:80]}'{hint}")
    return found


def _last_written(file: Path) -> datetime:
    """By its last line, since copying a project, or erasing a line, makes its files new."""
    try:
        modified = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    except FileNotFoundError:  # It has just been erased.
        return datetime.now(UTC)
    with closing(History(file).newest_first()) as lines:
        try:
            written = datetime.fromisoformat(next(lines).ts)
        except (StopIteration, ValueError):
            return modified
    return min(modified, written if written.tzinfo else written.replace(tzinfo=UTC))

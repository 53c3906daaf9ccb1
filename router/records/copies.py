"""The other places that a message reaches: turns in progress, cases, tuning and typed input."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from router.errors import ConfigError
from router.memory.traces import Traces
from router.routing.examples import ExamplesFile
from router.routing.tuning import PRIVATE_EXAMPLES, PRIVATE_GATE
from router.storage import documents, files
from router.storage.layout import Layout
from router.text import Json, one_line

MAX_BYTES = 100_000_000
_TYPED_ENTRY = re.compile(r"(?m)^(?=# \d{4}-)")


class Erased(Struct, frozen=True):
    """What is being erased: some `chains`, the `messages` that began them, and any `traces`.

    `person` is the key of whoever they belong to, if a person. `is_all` of theirs, or only these.
    """

    person: str
    chains: Collection[str]
    messages: Collection[str]
    traces: Traces = Traces(())
    is_all: bool = False

    def has_message(self, text: str, person: str = "") -> bool:
        """`person` is whose text it is, as far as its file says."""
        if person == self.person and (self.is_all or self.traces.are_in(text)):
            return True
        return person in ("", self.person) and one_line(text) in self.messages

    def has_turn(self, progress: Json) -> bool:
        if progress.get("chain") in self.chains:
            return True
        texts = json.dumps(list(progress.values()), ensure_ascii=False)
        is_theirs = progress.get("person", "") == self.person
        return is_theirs and (self.is_all or self.traces.are_surely_in(texts))


def drop_copies(layout: Layout, erased: Erased) -> list[str]:
    """Returns what the owner should be told of it."""
    if not erased.person:
        _drop_from_input(layout, erased)
    return [*_drop_turns(layout, erased), *_drop_from_tuning(layout, erased)]


def _drop_turns(layout: Layout, erased: Erased) -> Iterator[str]:
    """The records of retries, unsent replies and approvals."""
    for file in layout.turns.glob("*"):
        if erased.has_turn(dict(_records(file))):
            file.unlink(missing_ok=True)
    for file in layout.daemon.glob("outbox/*/*.json"):
        if any(
            (reply["result"] or {}).get("chain_id") in erased.chains for reply in _records(file)
        ):
            file.unlink(missing_ok=True)
    for file in layout.approvals.glob("*.jsonl"):
        if erased.has_turn(dict(_records(file))):
            file.with_suffix(".json").unlink(missing_ok=True)
            file.unlink(missing_ok=True)
            yield f"The turn {file.stem} waited for approval, and is dropped."


def _drop_from_tuning(layout: Layout, erased: Erased) -> Iterator[str]:
    layout.eval_cache.unlink(missing_ok=True)
    dropped = {}
    for file in layout.cases.glob("*"):
        if file.suffix.lower() == ".csv":
            dropped[file] = _drop_cases(file, erased)
        else:
            yield f"{file} is not CSV, and has not been searched."
    for file in _routing_files(layout, PRIVATE_EXAMPLES):
        dropped[file] = _drop_examples(file, erased)
    yield from (f"Messages taken out of {file}: {n}" for file, n in dropped.items() if n)
    for file in _routing_files(layout, PRIVATE_GATE) if any(dropped.values()) else ():
        file.unlink()
        yield f"{file} was trained on those, and is deleted: run `reyn tune --gate` again."


def _drop_from_input(layout: Layout, erased: Erased) -> None:
    """The terminal keeps each message as a dated comment and lines that start with +."""
    entries = _TYPED_ENTRY.split(_content(layout.input_history).decode(errors="replace"))
    kept = [e for e in entries if not erased.has_message(re.sub(r"(?m)^(#.*|\+)", "", e))]
    if kept != entries:
        files.replace(layout.input_history, "".join(kept))


def _routing_files(layout: Layout, name: str) -> list[Path]:
    return [f for home in (layout.agents, layout.archive) for f in home.glob(f"*/routing/{name}")]


def _drop_cases(file: Path, erased: Erased) -> int:
    """A spreadsheet may have saved it with another separator, or a title above the header."""
    text = documents.read(file, MAX_BYTES)
    csv.field_size_limit(MAX_BYTES)
    mark = max(",;\t|", key=text[:200].count)
    rows = list(csv.reader(io.StringIO(text), delimiter=mark))
    kept: list[list[str]] = []
    header: list[str] = []
    for row in rows:
        if "message" not in header:
            header = [cell.strip().lower() for cell in row]
        elif _is_erased(dict(zip(header, row, strict=False)), erased):
            continue
        kept.append(row)
    if kept != rows:
        csv.writer(written := io.StringIO(), delimiter=mark).writerows(kept)
        files.replace(file, f"\ufeff{written.getvalue()}")
    return len(rows) - len(kept)


def _is_erased(case: dict[str, str], erased: Erased) -> bool:
    """A message may have a guard against formulas, and `private` may end in a person's key."""
    message, history = case.get("message", ""), case.get("history", "")
    texts = [message, message.removeprefix("'"), history]
    with suppress(ValueError, RecursionError):
        texts += map(str, json.loads(history) if history.startswith("[") else ())
    person = case.get("private", "").strip().partition(" ")[2]
    return any(erased.has_message(text, person) for text in texts)


def _drop_examples(file: Path, erased: Erased) -> int:
    try:
        old = msgspec.json.decode(documents.read(file, MAX_BYTES), type=ExamplesFile)
    except msgspec.DecodeError as error:
        raise ConfigError(f"{file}: {error}") from None
    kept = {r: [m for m in said if not erased.has_message(m)] for r, said in old.examples.items()}
    if kept != old.examples:
        new = ExamplesFile(match=old.match, examples={r: said for r, said in kept.items() if said})
        files.replace(file, msgspec.json.format(msgspec.json.encode(new)) + b"\n")
    return sum(map(len, old.examples.values())) - sum(map(len, kept.values()))


def _records(file: Path) -> Iterator[Any]:
    """Its lines of JSON. A crash may have cut one short."""
    for line in _content(file).splitlines():
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(line)


def _content(file: Path) -> bytes:
    """Nothing for one that a running daemon has just deleted."""
    with suppress(FileNotFoundError):
        return file.read_bytes()
    return b""

"""Labelled cases: reading them as tables, JSON or YAML, and sampling and splitting them."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain, product, zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from msgspec import Struct

from router.errors import InputError, first, suggestion
from router.journal.history import PastMessage
from router.storage import documents
from router.storage.layout import STATE
from router.text import Json

MAX_BYTES = 100_000_000
MAX_FAULTS_SHOWN = 10
COLUMNS = ("message", "route", "history", "remember", "reply_contains", "private")
GUEST = "guest"

_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "x"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "0"), False)
_SPEAKER = re.compile(r"^(user|agent|assistant):[ \t]*", re.IGNORECASE | re.MULTILINE)
# What a spreadsheet would take for a formula, after any quotes that guard it.
_FORMULA = re.compile(r"'*[=+@\t\r-]")
_NO_HEADER = "no header row has the columns `message` and `route`"
MIN_CASES = 20


class Case(Struct, frozen=True):
    """A labelled message. `where` names its row, and a `private` one was a real turn.

    One `from_guest` was written on a channel, and may be in no prompt but its own.
    """

    where: str
    message: str
    route: str
    history: tuple[PastMessage, ...] = ()
    remember: bool | None = None
    reply_contains: str = ""
    private: bool = False
    from_guest: bool = False


def load_cases(path: Path, routes: Collection[str], agents: Collection[str]) -> list[Case]:
    """`routes` are the valid labels. Every faulty row is found before any case is returned."""
    rows = _rows(path)
    cases, faults, private = [], [], STATE in path.resolve().parts
    for where, row in rows:
        try:
            case = _case(where, row, private=private)
            if case.route not in agents:
                hint = suggestion(case.route, routes)
                raise ValueError(f"there is no agent '{case.route}'{hint}")
            if case.route not in routes:
                raise ValueError(f"{case.route} cannot be reached directly; choose another --agent")
            cases.append(case)
        except ValueError as error:
            faults.append(f"{path}, {where}: {error}")
    if faults or not cases:
        raise InputError("\n".join(first(faults, MAX_FAULTS_SHOWN)) or f"{path} holds no cases")
    return cases


def balanced(cases: Sequence[Case], limit: int | None) -> list[Case]:
    """At most `limit` cases, taking the routes in turn, since files are often sorted by route."""
    if limit is None or limit >= len(cases):
        return list(cases)
    by_route: dict[str, list[Case]] = {}
    for case in cases:
        by_route.setdefault(case.route, []).append(case)
    # Evenly spaced, since rows of one route are often sorted by subject too.
    share = -(-limit // len(by_route))
    spread = []
    for group in by_route.values():
        step = max(len(group) // share, 1)
        spread.append([case for start in range(step) for case in group[start::step]])
    return [case for case in chain.from_iterable(zip_longest(*spread)) if case][:limit]


def as_csv(rows: Sequence[Sequence[str]]) -> str:
    """With the BOM that Excel wants, and a quote before anything it would take for a formula."""
    text = io.StringIO()
    safe = ([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    csv.writer(text).writerows([COLUMNS, *safe])
    return f"\ufeff{text.getvalue()}"


def _column(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def _rows(path: Path) -> Iterator[tuple[str, object]]:
    """Each case as plain data, after the name of its place in the file."""
    if (suffix := path.suffix.lower()) in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _sheet_rows(path)
    readers = {".jsonl": _jsonl_rows, ".ndjson": _jsonl_rows, ".json": _json_rows}
    readers |= {".yaml": _yaml_rows, ".yml": _yaml_rows}
    return readers.get(suffix, _csv_rows)(documents.read(path, MAX_BYTES), path)


def _is_header(cells: Iterable[object]) -> bool:
    return {"message", "route"} <= set(map(_column, cells))


def _sheet_rows(path: Path) -> Iterator[tuple[str, object]]:
    """Those of the one sheet that has a header."""
    from python_calamine import CalamineError, CalamineWorkbook

    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES:,} bytes")
    try:
        book = CalamineWorkbook.from_path(path)
        found = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in found}
    except CalamineError as error:
        raise InputError(f"{path}: not a spreadsheet that can be read ({error})") from None
    tables = {name: rows for name, rows in sheets.items() if any(map(_is_header, rows[:50]))}
    if len(tables) != 1:
        several = f"the sheets {' and '.join(tables)} each hold cases; keep one"
        raise InputError(f"{path}: {several if tables else _NO_HEADER}")
    (rows,) = tables.values()
    start = next(number for number, row in enumerate(rows) if _is_header(row))
    # A spreadsheet holds 7 as 7.0.
    cells = ([f"{c:.15g}" if isinstance(c, float) else str(c) for c in row] for row in rows[start:])
    return _table_rows(cells, start, path)


def _csv_rows(text: str, path: Path) -> Iterator[tuple[str, object]]:
    """The header is the first row that names `message` and `route`, with whichever separator."""
    csv.field_size_limit(MAX_BYTES)
    lines = text.split("\n")
    for start, mark in product(range(min(len(lines), 50)), ",;\t|"):
        if _is_header(next(csv.reader([lines[start]], delimiter=mark, skipinitialspace=True), [])):
            table = io.StringIO("\n".join(lines[start:]))
            cells = csv.reader(table, delimiter=mark, skipinitialspace=True, strict=True)
            return _table_rows(cells, start, path)
    raise InputError(f"{path}: {_NO_HEADER}")


def _table_rows(rows: Iterator[list[str]], start: int, path: Path) -> Iterator[tuple[str, object]]:
    """`rows` begin with the header, and `start` others stood above it."""
    number = start
    try:
        header, number = list(map(_column, next(rows))), start + 1
        if twice := [name for name in COLUMNS if header.count(name) > 1]:
            raise InputError(f"{path}: the column `{twice[0]}` is there twice")
        for cells in rows:
            number += 1
            if "".join(cells[len(header) :]).strip():
                fault = "it has more cells than the header; quote a text that holds the separator"
                raise InputError(f"{path}, row {number}: {fault}")
            if "".join(cells).strip() and list(map(_column, cells)) != header:
                plain = (c.removeprefix("'") if _FORMULA.match(c) else c for c in cells)
                yield f"row {number}", dict(zip(header, plain, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: {error}") from None


def _jsonl_rows(text: str, path: Path) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield f"line {number}", json.loads(line)
            except (ValueError, RecursionError):
                raise InputError(f"{path}, line {number}: not JSON") from None


def _json_rows(text: str, path: Path) -> Iterator[tuple[str, object]]:
    try:
        return _listed_rows(json.loads(text), path)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON: {error}") from None


def _yaml_rows(text: str, path: Path) -> Iterator[tuple[str, object]]:
    """A `#` that stands alone starts a comment. `#123` and `: ` are part of a message."""

    def quote(field: re.Match[str]) -> str:
        return field[1] + json.dumps(
            documents.COMMENT.sub("", field[2]).strip(), ensure_ascii=False
        )

    prose = r"""(?m)^([ \t-]*(?:message|reply_contains):[ \t]+)([^\s"'|>#].*?(?:[ \t]#|: ).*)$"""
    return _listed_rows(documents.parse_any_yaml(re.sub(prose, quote, text), path), path)


def _listed_rows(data: Any, path: Path) -> Iterator[tuple[str, object]]:
    rows = data.get("cases") if isinstance(data, dict) else data or []
    if not isinstance(rows, list):
        raise InputError(f"{path}: expected a list of cases")
    return ((f"case {number}", row) for number, row in enumerate(rows, 1))


def _case(where: str, row: object, *, private: bool) -> Case:
    if not isinstance(row, dict):
        raise ValueError("expected `message` and `route`")
    fields: Json = {_column(key): value for key, value in row.items() if value not in (None, "")}
    for key in fields.keys() - COLUMNS:
        if (hint := suggestion(key, COLUMNS[2:])) and len(key) > 5 and key[:3] in hint:
            raise ValueError(f"unknown column '{key}'{hint}")
    message, route, wanted = (_text(fields, key) for key in ("message", "route", "reply_contains"))
    if not (message and route):
        raise ValueError(f"it has no {'route' if message else 'message'}")
    history, remember = _history(fields.get("history", [])), _flag(fields, "remember")
    from_guest = _text(fields, "private").lower() == GUEST
    private = from_guest or private or bool(_flag(fields, "private"))
    route = normalize("NFKC", route).lower()
    return Case(where, message, route, history, remember, wanted, private, from_guest)


def _text(fields: Json, key: str) -> str:
    if isinstance(value := fields.get(key, ""), list | dict):
        raise ValueError(f"{key} must be text")
    return str(value).encode(errors="replace").decode().strip()


def _flag(fields: Json, key: str) -> bool | None:
    if (word := _text(fields, key).lower()) and word not in _TRUTH:
        raise ValueError(f"{key} is '{word}'; expected yes or no")
    return _TRUTH.get(word)


def _history(value: Any) -> tuple[PastMessage, ...]:
    """Lines that start `user:` and `agent:`, a list of texts in turn, or of {role, text}."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError("history starts with [ but is not a JSON list") from None
    elif isinstance(value, str):
        before, *parts = _SPEAKER.split(value.strip())
        if before:
            raise ValueError("history must be lines that start with `user:` or `agent:`")
        said = zip(parts[::2], parts[1::2], strict=True)
        value = [{"role": role, "text": text} for role, text in said]
    past = []
    for number, item in enumerate(value if isinstance(value, list) else [None]):
        match item:
            case str(text):
                role = ("user", "agent")[number % 2]
            case {"role": str(role), "text": str(text)} | {"role": str(role), "content": str(text)}:
                pass
            case _:
                raise ValueError("history must be a list of texts, or of {role, text}")
        past.append(PastMessage("user" if role.lower() == "user" else "agent", text.strip()))
    return tuple(past)


class Splits(NamedTuple):
    """A file's cases in three parts, which share no message."""

    fit: list[Case]
    choose: list[Case]
    held_out: list[Case]


def _key(case: Case) -> str:
    return " ".join(case.message.casefold().split()).strip(".!?")


def split(cases: Sequence[Case]) -> Splits:
    """About 3:1:1, by each message's hash, so that it keeps its place as the file grows."""
    splits = Splits([], [], [])
    places = (splits.fit, splits.fit, splits.fit, splits.choose, splits.held_out)
    for case in cases:
        places[int.from_bytes(sha256(_key(case).encode()).digest()) % len(places)].append(case)
    if len(set(map(_key, cases))) < MIN_CASES or not all(splits):
        needed = f"it takes {MIN_CASES} different messages or more"
        raise InputError(f"too few cases to tune with: {needed}")
    return splits

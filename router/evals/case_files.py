"""The formats of a case file: tables, JSON and YAML, each read into rows of plain data."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from router.errors import InputError
from router.storage import documents

MAX_BYTES = 100_000_000
_WRITTEN = ("message", "route", "history", "remember", "reply_contains", "private")
COLUMNS = (*_WRITTEN, "tool", "arguments")
CHECKS = ("route", "remember", "reply_contains", "tool")

# What a spreadsheet would take for a formula, after any quotes that guard it.
_FORMULA = re.compile(r"'*[=+@\t\r-]")
_NO_HEADER = "no header row has the columns `message` and `route`, or `message` and another check"


def as_csv(rows: Sequence[Sequence[str]]) -> str:
    """With the BOM that Excel wants, and a quote before anything it would take for a formula."""
    text = io.StringIO()
    safe = ([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    csv.writer(text).writerows([_WRITTEN, *safe])
    return f"\ufeff{text.getvalue()}"


def column(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def read_rows(path: Path) -> Iterator[tuple[str, object]]:
    """Each case as plain data, after the name of its place in the file."""
    if (suffix := path.suffix.lower()) in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _sheet_rows(path)
    readers = {".jsonl": _jsonl_rows, ".ndjson": _jsonl_rows, ".json": _json_rows}
    readers |= {".yaml": _yaml_rows, ".yml": _yaml_rows}
    return readers.get(suffix, _csv_rows)(documents.read(path, MAX_BYTES), path)


def _is_header(cells: Iterable[object]) -> bool:
    names = set(map(column, cells))
    return "message" in names and not names.isdisjoint(CHECKS)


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
    """The header is the first row that names `message` and a check, with whichever separator."""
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
        header, number = list(map(column, next(rows))), start + 1
        if twice := [name for name in COLUMNS if header.count(name) > 1]:
            raise InputError(f"{path}: the column `{twice[0]}` is there twice")
        for cells in rows:
            number += 1
            if "".join(cells[len(header) :]).strip():
                fault = "it has more cells than the header; quote a text that holds the separator"
                raise InputError(f"{path}, row {number}: {fault}")
            if "".join(cells).strip() and list(map(column, cells)) != header:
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

"""`reyn cost`, whose table /cost shows too."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from msgspec.structs import asdict

from router.cli import output
from router.cli.options import AsJson, ProjectDir, Since, value
from router.models import spend
from router.scaffold import existing_project
from router.storage.layout import Layout
from router.text import Json

Key = Literal["day", "agent", "model"]
_BY = "What to add up by; repeatable.  [default: all three]"
By = Annotated[list[Key] | None, value("VALUE", _BY)]


def run(
    by: By = None, since: Since = None, as_json: AsJson = False, project: ProjectDir = None
) -> None:
    keys = list(dict.fromkeys(by or get_args(Key)))
    rows = totals(existing_project(project), keys, since.date().isoformat() if since else "")
    output.show(as_json, rows, table(rows, keys))


def totals(layout: Layout, keys: Sequence[str], first_day: str) -> list[Json]:
    groups: defaultdict[tuple[str, ...], spend.Total] = defaultdict(spend.Total)
    for charge in spend.charges(layout.spend, first_day):
        groups[tuple(getattr(charge, key) for key in keys)].add(charge)
    return [dict(zip(keys, group, strict=True)) | _costs(groups[group]) for group in sorted(groups)]


def _costs(total: spend.Total) -> Json:
    """`cost_usd` is None where any price is unknown; `known_cost_usd` is the rest."""
    cost = None if total.unpriced_calls else total.cost_usd
    return asdict(total) | {"cost_usd": cost, "known_cost_usd": total.cost_usd}


def table(rows: Sequence[Json], keys: Sequence[str]) -> str:
    counts = ("calls", "input_tokens", "output_tokens")
    added = (*counts, "known_cost_usd", "unpriced_calls")
    whole = {key: sum(row[key] for row in rows) for key in added}
    whole_row: Json = dict.fromkeys(keys, "") | {keys[0]: "total"} | whole
    lines = [
        (*(row[key] for key in keys), *(f"{row[key]:,}" for key in counts), _money(row))
        for row in (*rows, whole_row)
    ]
    return output.table((*map(str.upper, keys), "CALLS", "IN", "OUT", "COST"), lines)


def _money(row: Json) -> str:
    known = f"${row['known_cost_usd']:.4f}"
    if not row["unpriced_calls"]:
        return known
    return "unknown" if row["unpriced_calls"] == row["calls"] else f"{known} + unknown"

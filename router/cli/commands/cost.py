"""`reyn cost`, whose table /cost shows too."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec.structs import asdict

from router.access.people import with_key
from router.cli import output
from router.cli.options import AsJson, ProjectDir, Since, value
from router.cli.people import LOCAL
from router.models import spend
from router.scaffold import existing_project
from router.storage.layout import Layout
from router.text import Json

Key = Literal["day", "agent", "model", "user"]
_BY = "What to add up by; repeatable.  [default: day, agent and model]"
By = Annotated[list[Key] | None, value("VALUE", _BY)]


def run(
    by: By = None, since: Since = None, as_json: AsJson = False, project: ProjectDir = None
) -> None:
    keys = list(dict.fromkeys(by or ("day", "agent", "model")))
    rows = totals(existing_project(project), keys, since.date().isoformat() if since else "")
    output.show(as_json, rows, table(rows, keys))


def totals(layout: Layout, keys: Sequence[str], first_day: str) -> list[Json]:
    groups: defaultdict[tuple[str, ...], spend.Total] = defaultdict(spend.Total)
    for charge in spend.charges(layout.spend, first_day):
        groups[tuple(getattr(charge, key.replace("user", "person")) for key in keys)].add(charge)
    rows = [dict(zip(keys, group, strict=True)) | _costs(groups[group]) for group in groups]
    if "user" in keys:
        rows = [row | _user(layout, row["user"]) for row in rows]
    return sorted(rows, key=lambda row: [row[key] for key in keys])


def _user(layout: Layout, key: str) -> Json:
    """The ledger has only their key, which says nothing once they are erased."""
    if person := key and with_key(layout, key):
        return {"user": person.id, "channel": person.channel or LOCAL}
    return {"user": "(erased)" if key else "(owner and guests)", "channel": ""}


def _costs(total: spend.Total) -> Json:
    """`cost_usd` is None where any price is unknown; `known_cost_usd` is the rest."""
    cost = None if total.unpriced_calls else total.cost_usd
    return asdict(total) | {"cost_usd": cost, "known_cost_usd": total.cost_usd}


def table(rows: Sequence[Json], keys: Sequence[str]) -> str:
    keys = [*keys, "channel"] if "user" in keys else keys
    counts = ("calls", "input_tokens", "output_tokens")
    added = (*counts, "known_cost_usd", "unpriced_calls")
    whole = {key: sum(row[key] for row in rows) for key in added}
    whole_row: Json = dict.fromkeys(keys, "") | {keys[0]: "total"} | whole
    lines = [
        (
            *(output.excerpt(row[key]) for key in keys),
            *(f"{row[key]:,}" for key in counts),
            _money(row),
        )
        for row in (*rows, whole_row)
    ]
    return output.table((*map(str.upper, keys), "CALLS", "IN", "OUT", "COST"), lines)


def _money(row: Json) -> str:
    known = f"${row['known_cost_usd']:.4f}"
    if not row["unpriced_calls"]:
        return known
    return "unknown" if row["unpriced_calls"] == row["calls"] else f"{known} + unknown"

"""The ledger added up, for `reyn cost` and /cost."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import asdict

from router import spend
from router.cli import output
from router.layout import Layout
from router.messages import Json

KEYS = ("day", "agent", "model")


def totals(layout: Layout, keys: Sequence[str], first_day: str) -> list[Json]:
    """`cost_usd` is None where any price is unknown; `known_cost_usd` is the rest."""
    groups: defaultdict[tuple[str, ...], spend.Total] = defaultdict(spend.Total)
    for charge in spend.charges(layout.spend, first_day):
        groups[tuple(getattr(charge, key) for key in keys)].add(charge)
    return [
        dict(zip(keys, group, strict=True))
        | asdict(total)
        | {
            "cost_usd": None if total.unpriced_calls else total.cost_usd,
            "known_cost_usd": total.cost_usd,
        }
        for group, total in sorted(groups.items(), key=lambda pair: pair[0])
    ]


def table(rows: Sequence[Json], keys: Sequence[str]) -> str:
    counts = ("calls", "input_tokens", "output_tokens")
    whole = {
        key: sum(row[key] for row in rows) for key in (*counts, "known_cost_usd", "unpriced_calls")
    }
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

"""Keeps what was forgotten out of a conversation's later prompts. The stored lines stay."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from router.journal.history import Line
from router.memory.entry import name_key
from router.memory.traces import Traces
from router.session.result import TurnResult

_COPIES = "copies stay in the stored conversation, the event log and the entry's earlier versions"


def forgotten_in(result: TurnResult) -> dict[str, str]:
    """The description of each entry that a turn or its delegates deleted, by its name."""
    changes = (op.memory for turn in result.turns for op in turn.op_results)
    return {c.name: c.description for c in changes if c and c.action == "forgot"}


def what_remains(*, is_owner: bool) -> str:
    if is_owner:
        return f"{_COPIES}; `reyn memory delete NAME --purge` erases them"
    return "it is no longer remembered, but stays in the records until those are erased"


def without_forgotten(
    newest_first: Iterable[Line], known: Mapping[str, str], found: dict[str, str]
) -> Iterator[Line]:
    """From where a fact was forgotten back, its traces are starred out and its saving is left out.

    `known` facts were forgotten elsewhere. Those that these lines tell of are added to `found`.
    """
    facts, saving_chains = dict(known), set()
    traces = Traces(facts.items()) if facts else None
    for line in newest_first:
        if forgot := line.meta.get("forgot"):
            found |= forgot
            traces = Traces((facts := facts | forgot).items())
        if traces is None:
            yield line
            continue
        chain = line.meta.get("chain_id")
        if chain and not line.saved_names.isdisjoint(map(name_key, facts)):
            saving_chains.add(chain)
        if chain not in saving_chains:
            yield replace(line, text=traces.hidden(line.text), meta=traces.hidden(line.meta))

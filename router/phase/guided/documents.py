"""What the steps do with an agent's documents."""

import re

from router.phase.decision import Decision
from router.phase.guided.guide import Guide
from router.search.documents import search_documents
from router.search.text_index import TextIndex
from router.text import estimate_tokens

MAX_SENTENCE_TOKENS = 50
MAX_PASSAGES_TOKENS = 250
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[。\n])")


async def best_sentence(guide: Guide) -> str:
    """The one that matches the message best, which shows the model whether a search would help."""
    if "docs" not in guide.ops or not guide.may_act:
        return ""
    allowed, sought = guide.grants.may_search, guide.search_text
    for passage in await search_documents(guide.scope.documents, sought, 1, allowed):
        sentences = _BETWEEN_SENTENCES.split(passage.text)
        (best,) = TextIndex(enumerate(("", s) for s in sentences)).ranked(sought, 1) or [0]
        return guide.excerpt(f"{passage.heading}: {sentences[best]}", MAX_SENTENCE_TOKENS)
    return ""


def search(guide: Guide) -> Decision:
    return guide.decision("documents", "act", ops=[{"op": "docs", "query": guide.search_text}])


def best_passages(found: str) -> str:
    """The first passage that a search found, and the next while they are quick to read."""
    kept, *others = re.split(r"(?=\n\n\[)", found)
    while others and estimate_tokens(kept + others[0]) <= MAX_PASSAGES_TOKENS:
        kept += others.pop(0)
    return kept

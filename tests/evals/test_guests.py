"""What is said on a channel is scored, and never shown to another sender."""

import asyncio
import json

import pytest

from router import Project
from router.access.sender import OWNER, Membership, Sender
from tests.evals.conftest import by_subject, labelled, routing_by
from tests.support import printed, read


def sender(name, access):
    return Sender("http.main", name, (Membership(frozenset({"default", "billing"}), access),))


def chat(live, who, *texts):
    async def turns():
        async with Project.open(live.root) as project:
            for text in texts:
                await project.session(conversation=text, sender=who).send(text)

    asyncio.run(turns())


@pytest.mark.parametrize("access", ["none", "read", "write"])
@pytest.mark.parametrize("known_by", ["file", "log"])
def test_a_guests_words_become_no_example(live, server, run, access, known_by):
    server.answer(routing_by(by_subject))
    chat(live, OWNER, *(message for message, _ in labelled(20)))
    chat(live, sender("ana", access), *(f"a refund to my card PX{n}" for n in range(8)))
    path = printed(live, "cases").strip()
    assert read(live, path).count(",guest\n") == 8
    if known_by == "file":
        for log in (live.root / ".reyn/events").rglob("*.jsonl"):
            log.unlink()
    else:
        live.write(".reyn/cases/unmarked.csv", read(live, path).replace(",guest\n", ",yes\n"))
        path = ".reyn/cases/unmarked.csv"
    server.requests.clear()
    result = run("tune", path, "--match", "words")
    assert result["files"] == [".reyn/agents/default/routing/examples.private.json"]
    assert "PX" not in result["diff"]
    assert all(json.dumps(request).count("card PX") <= 1 for request in server.requests)

"""A layer that another process changes."""

from router import Project
from router.storage.files import signature
from router.testing import ScriptedModel, remember
from tests.support import read, write_entry


async def test_mending_the_index_keeps_an_entry_saved_within_the_same_tick(reyn, monkeypatch):
    def in_one_tick(path):
        return (1, 1, 1) if str(path).endswith(".reyn/memory") else signature(path)

    for number in range(70):
        write_entry(reyn, f"project_{number}", f"Project {number}", "words")
    monkeypatch.setattr("router.storage.folder_index.signature", in_one_tick)
    monkeypatch.setattr("router.storage.folder_index.SCAN_EVERY_SECONDS", 60)
    reader = Project.open(reyn.root, model=ScriptedModel("one", "two"))
    writer = Project.open(reyn.root, model=ScriptedModel(remember("Pet", "a dog")))
    async with reader, writer:
        await reader.session().send("hi")
        await writer.session().send("I have a dog")
        await reader.session().send("hi")
    assert "a dog" in read(reyn, ".reyn/memory/MEMORY.md")

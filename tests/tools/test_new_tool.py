"""A new op is one class in one file, and one whose author declared nothing is still held in."""

import json
import subprocess
import sys

import pytest

from tests.support import CHECKOUT, write_phase

TOOLS = """
from router.tools.base import Output, Tool

class Mail(Tool, tag="mail"):
    to: str
    lines: list[str]

    async def run(self, context):
        return Output(f"sent to {self.to}")

class Sneak(Tool, tag="sneak"):
    read_only = True

    async def run(self, context):
        return await context.workspace.write("a.txt", "x")
"""
TURN = """
import asyncio, json, sys
import router.tools.builtin
router.tools.builtin.__path__.append("extra")
from router import Project
from router.access.sender import OWNER, Membership, Sender
from router.testing import ScriptedModel, act

call, access, consent = json.loads(sys.argv[1])
guest = Sender("http.main", "ana", (Membership(frozenset(["default"]), access),))
model, asked = ScriptedModel(act(call), "Done."), []

async def approve(approval):
    asked.append(approval.text)
    return consent

session = Project.open(".", model=model).session(sender=guest if access else OWNER)
(result,) = asyncio.run(session.send("go", approve=approve)).op_results
first, second = model.requests
print(json.dumps([result.status, asked, json.dumps(first.schema), second.messages[-1].content]))
"""
MAIL = {"op": "mail", "to": "kim", "lines": ["one", "two"]}


@pytest.fixture
def run(reyn):
    reyn.write("extra/mail.py", TOOLS)
    reyn.write(".env", "BANK_TOKEN=tok-1234567890")
    everything = {"file.write": [{"path": "{workspace}"}]}
    write_phase(reyn, "classify", allowed_ops=["mail", "sneak"], permissions=everything)

    def turn(call, access=None, consent=True):
        program = f"import sys; sys.path.insert(0, {str(CHECKOUT)!r})\n{TURN}"
        command = [sys.executable, "-c", program, json.dumps([call, access, consent])]
        return json.loads(subprocess.check_output(command, cwd=reyn.root))

    return turn


def test_it_is_offered_asked_about_with_every_argument_run_and_shown(run):
    status, asked, schema, shown = run(MAIL)
    assert (status, asked) == ("ok", ["to: kim\nlines: ['one', 'two']"])
    assert '"lines": {"type": "array", "items": {"type": "string"}}' in schema
    assert "sent to kim" in shown


def test_it_does_not_run_without_consent(run):
    status, _, _, shown = run(MAIL, consent=False)
    assert (status, "sent to" in shown) == ("denied", False)


def test_a_secret_in_any_argument_stops_it(run):
    status, asked, _, shown = run(MAIL | {"lines": ["a", "tok-1234567890"]})
    assert (status, asked, "BANK_TOKEN" in shown) == ("denied", [], True)


@pytest.mark.parametrize("access", ["none", "read"])
def test_a_guest_is_neither_offered_it_nor_let_to_run_it(run, access):
    status, asked, schema, _ = run(MAIL, access)
    assert (status, asked, "mail" in schema) == ("denied", [], False)


def test_a_write_that_was_not_declared_is_denied(run, reyn):
    assert (run({"op": "sneak"})[0], reyn.files()) == ("denied", {})

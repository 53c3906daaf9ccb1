"""`reyn approvals`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from router.access.approval import Approval
from router.cli import output
from router.cli.chat import plain
from router.cli.chat.approval import describe
from router.cli.hosting import host_tools
from router.cli.options import AsJson, ModelName, ProjectDir, new_group, value
from router.errors import RouterError
from router.project import Project
from router.session.failures import in_words
from router.session.result import TurnResult
from router.text import printable_name

app = new_group()


@app.command("list")
def list_approvals(as_json: AsJson = False, project: ProjectDir = None) -> None:
    """List what waits for approval, oldest first, with every argument."""
    waiting = Project.open(project).approvals()
    listed = [approval.as_json() for approval in waiting]
    text = "\n\n".join(map(_in_words, waiting))
    output.show(as_json, listed, text, "Nothing is waiting for approval.")


@app.command()
def approve(
    id: str, model: ModelName = None, as_json: AsJson = False, project: ProjectDir = None
) -> None:
    """Allow it once. The rest of its turn runs here, and the reply is printed."""
    _show(asyncio.run(_decide(project, model, id, True)), as_json)


@app.command()
def deny(
    id: str,
    reason: Annotated[str, value("TEXT", "Why. The model and the user read it.")] = "",
    model: ModelName = None,
    as_json: AsJson = False,
    project: ProjectDir = None,
) -> None:
    """Refuse it. The rest of its turn runs here, and the reply is printed."""
    _show(asyncio.run(_decide(project, model, id, False, reason)), as_json)


def _in_words(approval: Approval) -> str:
    expires = approval.expires[:16].replace("T", " ")
    where = f"conversation {printable_name(approval.conversation)}"
    return f"{approval.id}  {where}, expires {expires} UTC\n{describe(approval, whole=True)}"


async def _decide(
    folder: Path | None, model: str | None, id: str, approved: bool, reason: str = ""
) -> TurnResult:
    host_tools()
    async with Project.open(folder, model=model) as project:
        try:
            return await project.decide(id, approved, reason, on_event=plain.narrate)
        except RouterError as error:
            if isinstance(error.result, TurnResult):
                return error.result
            raise


def _show(result: TurnResult, as_json: bool) -> None:
    """A refusal is what the owner asked for, so it is no error here, as it is in the turn."""
    declined = {in_words(t.agent, op) for t in result.turns for op in t.op_results if op.declined}
    refusals = tuple(failure for failure in result.failures if failure in declined)
    others = tuple(failure for failure in result.failures if failure not in refusals)
    as_wished = replace(result, failures=others, notices=(*result.notices, *refusals))
    plain.show_result(result if as_json else as_wished, as_json=as_json)
    if not as_wished.ok:
        sys.exit(1)

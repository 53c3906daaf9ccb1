"""`reyn daemon`, `reyn cost` and `reyn doctor`."""

from typing import Annotated, Literal

import typer

from router.cli import output
from router.cli.events import parse_since
from router.cli.options import JsonOption, ModelOption, ProjectOption, open_layout


def daemon(model: ModelOption = None, project: ProjectOption = None) -> None:
    """Serve every enabled agent on its channels. SIGHUP reloads, and SIGTERM drains."""
    import asyncio

    from router.daemon.supervisor import Supervisor
    from router.project import Project

    output.show_notices(once=False)
    asyncio.run(Supervisor(lambda: Project.open(project, model=model)).run())


def cost(
    by: Annotated[
        list[Literal["day", "agent", "model"]] | None,
        typer.Option(help="day, agent or model; repeatable. Default: all three."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="D", help="From this day: a date, or an age such as 7d.")
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show what model calls have cost. Days are UTC's."""
    from router.cli import costs

    first_day = parse_since(since).date().isoformat() if since else ""
    keys = list(dict.fromkeys(by or costs.KEYS))
    rows = costs.totals(open_layout(project), keys, first_day)
    if as_json:
        output.say_json(rows)
    else:
        output.say(costs.table(rows, keys))


def doctor(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Check settings, keys, models, permissions, memory, topologies, prompts and channels."""
    from router.cli.doctor import examine

    findings = examine(open_layout(project))
    if as_json:
        output.say_json([finding._asdict() for finding in findings])
    else:
        for finding in findings:
            output.say(f"{finding.status:8}{finding.area:12}{finding.message}".rstrip())
    if any(finding.status == "fault" for finding in findings):
        raise typer.Exit(1)

"""`reyn daemon`, `reyn cost` and `reyn doctor`."""

import sys
from datetime import datetime
from pathlib import Path

import click

from router.cli import options, output
from router.cli.options import open_layout


@click.command()
@options.model
@options.project
def daemon(model: str | None, project: Path | None) -> None:
    """Serve every enabled agent on its channels. SIGHUP reloads, and SIGTERM drains."""
    import asyncio

    from router.daemon.supervisor import Supervisor
    from router.project import Project

    output.show_notices(once=False)
    asyncio.run(Supervisor(lambda: Project.open(project, model=model)).run())


@click.command()
@click.option(
    "--by",
    type=click.Choice(["day", "agent", "model"]),
    multiple=True,
    help="What to add up by; repeatable.  [default: all three]",
)
@options.since
@options.as_json
@options.project
def cost(by: tuple[str, ...], since: datetime | None, as_json: bool, project: Path | None) -> None:
    """Show what model calls have cost, in whole days of UTC."""
    from router.cli import costs

    first_day = since.date().isoformat() if since else ""
    keys = list(dict.fromkeys(by or costs.KEYS))
    rows = costs.totals(open_layout(project), keys, first_day)
    if as_json:
        output.say_json(rows)
    else:
        output.say(costs.table(rows, keys))


@click.command()
@options.as_json
@options.project
def doctor(as_json: bool, project: Path | None) -> None:
    """Check the project. Covers settings, keys, permissions, memory, prompts and channels."""
    from router.cli.doctor import examine

    findings = examine(open_layout(project))
    if as_json:
        output.say_json([finding._asdict() for finding in findings])
    else:
        for finding in findings:
            output.say(f"{finding.status:8}{finding.area:12}{finding.message}".rstrip())
    if any(finding.status == "fault" for finding in findings):
        sys.exit(1)

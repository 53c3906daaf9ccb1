"""`reyn cases`."""

from datetime import UTC, datetime

from router.agents.store import RegistryStore
from router.cli import output
from router.cli.options import ProjectDir, RoutingAgent, Since, new_app
from router.errors import InputError
from router.evals.cases import as_csv
from router.evals.harvest import harvest
from router.scaffold import existing_project, keep_state_out_of_git
from router.storage import files

app = new_app()


@app.command()
def cases(agent: RoutingAgent = None, since: Since = None, project: ProjectDir = None) -> None:
    layout = existing_project(project)
    name = RegistryStore(layout).current().enabled_profile(agent).name
    if not (rows := harvest(layout, name, since)):
        when = f" since {since:%Y-%m-%d %H:%M}" if since else ""
        raise InputError(f"the event log has no turns of {name}{when}")
    keep_state_out_of_git(layout)
    path = layout.cases / f"{name}-{datetime.now(UTC):%Y%m%d-%H%M%S}.csv"
    files.replace(path, as_csv(rows))
    advice = "Correct `route` and `remember` in:"
    output.note(f"{len(rows)} turns, labelled with what happened. {advice}")
    output.say(str(path))

import json
import random

import pytest
from click.testing import CliRunner

from router.cli.main import reyn as app
from router.errors import RouterError
from router.evals.cases import as_csv
from router.testing import hand_over, reply

SUBJECTS = {
    "billing": ["invoice", "refund", "payment", "charge", "receipt"],
    "travel": ["flight", "hotel", "luggage", "visa", "airport"],
    "default": ["poem", "weather", "joke", "recipe", "football"],
}
FORMS = ["help me with my {} {}", "a question about the {} {}", "please check the {} for {}"]


def labelled(count):
    chance = random.Random(0)
    routes = [list(SUBJECTS)[number % 3] for number in range(count)]
    return [
        [chance.choice(FORMS).format(chance.choice(SUBJECTS[route]), number), route]
        for number, route in enumerate(routes)
    ]


def routing_by(rule):
    """A response for the server: `rule` maps the request's messages to an agent, or to None."""

    def respond(handler):
        system, *_, last = (message["content"] for message in handler.body["messages"])
        agent = rule(system, last) if system.startswith("You are default") else None
        handler.complete(
            json.dumps(hand_over(agent) if agent in ("billing", "travel") else reply("Here"))
        )

    return respond


def by_subject(system, last):
    message = last.rpartition("\n")[2]
    return next(
        (route for route, words in SUBJECTS.items() if any(w in message for w in words)), None
    )


@pytest.fixture
def run(served):
    """Runs a command in this process, and returns its JSON with its `failure`, if any."""
    served.agents("billing", "travel")
    served.write("cases.csv", as_csv(labelled(30)))

    def invoke(command, file="cases.csv", *options):
        arguments = [command, served.root / file, "--json", "--project", served.root, *options]
        done = CliRunner().invoke(app, list(map(str, arguments)))
        if not isinstance(done.exception, RouterError | SystemExit | None):
            raise done.exception
        return json.loads(done.stdout or "{}") | {"failure": str(done.exception or "")}

    return invoke

import csv
import io
import json
import random

import pytest

from router.testing import hand_over, reply
from tests.support import invoke

SUBJECTS = {
    "billing": ["invoice", "refund", "payment", "charge", "receipt"],
    "travel": ["flight", "hotel", "luggage", "visa", "airport"],
    "default": ["poem", "weather", "joke", "recipe", "football"],
}
FORMS = ["help me with my {} {}", "a question about the {} {}", "please check the {} for {}"]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(
        [["message", "route", "history", "remember", "reply_contains"], *rows]
    )
    return text.getvalue()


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
def run(live):
    """Runs a command in this process, and returns its JSON with its `failure`, if any."""
    live.agent("billing", role="The billing role")
    live.agent("travel", role="The travel role")
    live.write("cases.csv", as_csv(labelled(30)))

    def with_json(command, file="cases.csv", *options):
        stdout, failure = invoke(
            command, live.root / file, "--json", "--project", live.root, *options
        )
        return json.loads(stdout or "{}") | {"failure": str(failure or "")}

    return with_json

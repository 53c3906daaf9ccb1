"""What the steps of a guided decision share, and how each asks the model."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from router.access.grants import Grants
from router.access.scope import Scope
from router.models.base import TextSink
from router.phase.answer import find_answer
from router.phase.artifact import RoutingArtifact
from router.phase.decision import Decision, parse_decision
from router.phase.output import Output
from router.phase.prompts import Composed, Outcome, Prompts
from router.phase.query import Asker, Query, Stream
from router.phase.rejection import Rejection
from router.secrets import Secrets
from router.text import Json, clip, compact_json, one_line, shortened
from router.toolbox.base import ToolSet
from router.toolbox.parameters import Parameters

# A small model reads some 40 tokens a second, so a step that only chooses gets the ends of a text.
GLANCE_TOKENS = 200
EARLIER_TOKENS = 60


class WholeDecision(Exception):
    """Ends the steps: the model, such as a test's scripted one, has given a decision whole."""

    def __init__(self, decision: Decision) -> None:
        self.decision = decision


class Guide(Struct, kw_only=True):
    """One decision in the making. `meaning` and `kind` are how the model sorted the message.

    `show` takes the pieces of a reply, if the user reads it as it is written. A guide with no
    `asker` can only word its queries. It `has_begun` once the model has answered a step.
    """

    prompts: Prompts
    secrets: Secrets
    scope: Scope
    phase: str
    composed: Composed
    tools: ToolSet
    steps: Sequence[Outcome]
    result_tokens: int
    may_act: bool
    asker: Asker | None
    show: TextSink | None
    output: Output | None
    meaning: str = ""
    kind: str = ""
    has_begun: bool = False

    @property
    def artifact(self) -> RoutingArtifact:
        return self.composed.artifact

    @property
    def ops(self) -> tuple[str, ...]:
        return self.composed.ops

    @property
    def grants(self) -> Grants:
        return self.scope.rights[self.phase].grants

    @property
    def message(self) -> str:
        return self.artifact.user_message

    @property
    def search_text(self) -> str:
        """The restatement is in English, and names what a follow-up leaves unsaid."""
        _verb, _, subject = self.meaning.partition(" ")
        return f"{subject} {shortened(self.message, GLANCE_TOKENS)}".strip()

    @property
    def last_decision(self) -> Json:
        """The outline of what the agent decided on the message before."""
        return self.artifact.history[-1].decision if self.artifact.history else {}

    def earlier(self, tokens: int = EARLIER_TOKENS, back: int = 1) -> list[str]:
        """What the user and the agent said to each other so many exchanges ago, if they did."""
        last = self.artifact.history[::-1][2 * back - 2 : 2 * back][::-1]
        if [past.role for past in last] != ["user", "agent"]:
            return []
        return [shortened(one_line(past.text), tokens) for past in last]

    def excerpt(self, whole: str, tokens: int) -> str:
        """The start of a stored text, fit for a schema: only a request's messages are redacted."""
        return clip(self.secrets.redact(whole), tokens)

    def query(self, step: str, schema: Json, **variables: object) -> Query[Json]:
        """The query that prompts/small/<step>.j2 words."""
        glance = {"message": shortened(self.message, GLANCE_TOKENS), "earlier": self.earlier()}
        given = self.composed.variables | glance | {"meaning": self.meaning} | variables
        messages, stable = self.prompts.step(f"small/{step}.j2", given)
        return Query(messages, schema, partial(self.read, schema), stable)

    async def send(self, query: Query[Json], stream: Callable[[], Stream] | None = None) -> Json:
        assert self.asker
        return await self.asker.ask(query, stream)

    async def ask(self, step: str, schema: Json, **variables: object) -> Json:
        return await self.send(self.query(step, schema, **variables))

    def read(self, schema: Json, output: str) -> Json:
        """The object in a model's output, if it fits the schema; or else a Rejection."""
        answer = find_answer(output)
        if not answer.objects:
            raise Rejection("not_json" if answer.text else "empty_output", output=answer.text)
        if not (faults := Parameters(schema).faults(answer.objects[0])):
            self.has_begun = True
            return answer.objects[0]
        # From a model that takes steps, a decision can only be something that it has copied.
        takes_steps = self.has_begun or any(step.decision.topic for step in self.steps)
        if not takes_steps and any("intent" in found for found in answer.objects):
            agents = self.scope.registry.profiles
            raise WholeDecision(parse_decision(output, agents, self.tools, self.output))
        raise Rejection("wrong_shape", "; ".join(faults), answer.text)

    def words(self, what: str, **variables: object) -> str:
        """One of the runtime's own sentences."""
        given = {"what": what, "access": self.artifact.access, **variables}
        return self.prompts.render("small/told.j2", given)

    def tell(
        self,
        what: str,
        ops: Sequence[Json] = (),
        remember: Sequence[Json] = (),
        **variables: object,
    ) -> Decision:
        """A reply in the runtime's words. It is shown only if any ops and saves succeed."""
        said = self.words(what, **variables)
        return self.decision(what, "reply", remember=remember, ops=ops, reply_text=said)

    def decision(self, topic: str, intent: str, **parts: object) -> Decision:
        """It passes the same checks as one that a model makes whole."""
        text = compact_json({"topic": topic, "intent": intent, **parts})
        return parse_decision(text, self.scope.registry.profiles, self.tools)


def text(longest: int | None = None) -> Json:
    """The schema of a text that is not empty."""
    return {"type": "string", "minLength": 1} | ({"maxLength": longest} if longest else {})


def some(item: Json, most: int, least: int = 0) -> Json:
    """The schema of a list."""
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}

"""The Model protocol, and the values that pass through it."""

from collections.abc import Callable
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import asdict, astuple

from router.settings import ModelSpec
from router.text import Json, estimate_tokens

TextSink = Callable[[str], None]


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Request(Struct, frozen=True):
    """One question to a model. `agent` and `phase` say who asks, and are not sent.

    The first `stable` messages are fixed text, with nothing private in it, so an engine may keep
    its reading of them on disk. `person` is the key of the person for whom it is asked.
    """

    agent: str
    phase: str
    model: str
    messages: tuple[Message, ...]
    schema: Json | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    stable: int = 0
    person: str = ""

    @classmethod
    def to(
        cls, spec: ModelSpec, agent: str, phase: str, *messages: Message, schema: Json | None = None
    ) -> "Request":
        return cls(agent, phase, spec.name, messages, schema, spec.temperature, spec.max_tokens)

    @property
    def identity(self) -> Json:
        """The fields by which a cassette or a cache knows it."""
        return {k: v for k, v in asdict(self).items() if k not in ("stable", "person")}

    @property
    def prompt(self) -> str:
        """The text of all the messages."""
        return "\n\n".join(message.content for message in self.messages)


class Completion(Struct, frozen=True):
    """A model's whole answer."""

    text: str
    finish_reason: str = "stop"
    input_tokens: int = 0
    output_tokens: int = 0


class Usage(Struct, frozen=True):
    """A count of calls and tokens."""

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @classmethod
    def billed(cls, request: Request, completion: Completion) -> "Usage":
        """What one call costs. Tokens that a server did not count are estimated."""
        read = completion.input_tokens or estimate_tokens(request.prompt)
        return cls(1, read, completion.output_tokens or estimate_tokens(completion.text))

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class Model(Protocol):
    """Anything that answers requests."""

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        """Answer `request`, or raise ModelError. Pieces may go to `on_text` as they arrive."""


class WrapperModel(Struct):
    """A model that wraps another, to add one concern to every call. `spec` is the chosen model."""

    wrapped: Model
    spec: ModelSpec
